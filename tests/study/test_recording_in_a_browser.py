"""In Chromium: what is stored is what the person at the browser meant, and every choice can be read."""

import json
import re

import pytest
from playwright.sync_api import expect

from study.lifecycle import invite
from study.models import Participant, Trial
from tests.support.browser import choose, enter, log_in, press, scores, step
from tests.support.studies import OPEN_LINK, PROLIFIC, invited

pytestmark = pytest.mark.slow
FIVE_GERMAN_LABELS = ["Stimme überhaupt nicht zu", "Unzufriedenstellend", "Unentschieden", "Zufriedenstellend", "Ja"]
SEVEN_GERMAN_LABELS = [*FIVE_GERMAN_LABELS[:4], "Außerordentlich gut", "Uneingeschränkt", "Selbstverständlich"]


@pytest.fixture
def open_scale(make_study, open_page):
    def open_scale(labels, head="", name="toy", **options):
        study = make_study(name, head=f'scale = {{ labels = {json.dumps(labels)}, best = "high" }}\n{head}')
        return open_page(invited(study).reach_trials().participant.path, **options)

    return open_scale


def get_checked(page):
    return [label.inner_text().split()[0] for label in page.locator("label:has(:checked)").all()]


def start_lab(open_page, run, **options):
    page = open_page("/", **options)
    log_in(page, run)
    page.goto("/console/studies/toy/links/")
    press(page, "Log out and start lab mode")
    press(page, "Start a new participant")
    return page


def advance_to(page, expected_step):
    while step(page) != expected_step:
        choose(page, 1)
        press(page)


@pytest.mark.parametrize("javascript", [True, False])
def test_in_the_lab_back_leads_to_the_current_participant_and_never_to_the_last(study, open_page, run, javascript):
    page = start_lab(open_page, run, java_script_enabled=javascript)
    advance_to(page, None)
    first_url = page.url
    press(page, "Hand over to the next participant")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Ready for the next participant")
    press(page, "Start a new participant")
    advance_to(page, "trial-2")
    while page.go_back() and "/lab/" in page.url:
        assert step(page) == "trial-2"
    expect(page.get_by_label("Password")).to_be_visible()

    page.request.post(f"{first_url}withdraw/", form={"step": "withdraw"})
    assert page.request.get(f"{first_url}1/photo.jpg").status == 404
    assert scores() == ["222"] * 5

    page.goto("/lab/")  # the second participant gives up
    expect(page.get_by_text("Go back to the unfinished participant")).to_be_visible()
    press(page, "Start a new participant")
    assert step(page) == "consent"


def test_a_restart_keeps_lab_mode_and_only_a_personal_link_opens_an_earlier_participant(study, open_page, run):
    page = start_lab(open_page, run)
    advance_to(page, None)
    first_url, personal_link = page.url, page.inner_text("main code")
    press(page, "Hand over to the next participant")
    persistent_cookies = [cookie for cookie in page.context.cookies() if cookie["expires"] > 0]
    page.context.clear_cookies()
    assert page.goto(first_url).status == 404
    page.context.add_cookies(persistent_cookies)
    page.goto(first_url)
    expect(page.locator("h1")).to_have_text("Ready for the next participant")

    page.goto(re.search("/p/.*", personal_link)[0])
    press(page, "Withdraw from the study")
    press(page, "Erase my answers")
    assert Participant.objects.get().stage == "withdrawn"


def test_leaving_the_tab_does_not_move_the_mark(at_a_trial):
    page = at_a_trial()
    page.keyboard.type("24")
    # A headless tab never loses the focus. These are the events that its focused element would get.
    page.evaluate("const element = document.activeElement; element.blur(); element.focus()")
    page.keyboard.type("5")
    enter(page)
    assert scores() == ["245"]


def test_the_form_is_read_only_during_a_slow_save(at_a_trial):
    page, pending = at_a_trial(), []
    page.route(page.url, lambda route: pending.append(route), times=1)
    page.keyboard.type("123\n")
    expect(page.locator("form")).to_have_attribute("aria-busy", "true")
    page.keyboard.type("5")
    page.keyboard.press("ArrowRight")
    page.locator(".question").first.locator("label").last.click()
    assert get_checked(page) == ["1", "2", "3"]
    with page.expect_navigation():
        pending[0].continue_()
    assert scores() == ["123"]


def test_an_edit_while_offline_is_sent_only_by_the_button_and_the_warning_covers_nothing(at_a_trial):
    page = at_a_trial()
    page.clock.install()
    page.context.set_offline(True)
    page.keyboard.type("123\n")
    expect(page.locator("#not-saved")).to_be_visible()
    for size in {"width": 1366, "height": 650}, {"width": 390, "height": 800}:
        page.set_viewport_size(size)
        form = page.locator("form").bounding_box()
        assert page.locator("#not-saved").bounding_box()["y"] >= form["y"] + form["height"]
    page.locator(".question").first.locator("label").last.click()
    page.context.set_offline(False)
    page.clock.run_for(10_000)
    assert (page.get_attribute("form", "aria-busy"), scores()) == (None, [])
    page.keyboard.type("4")
    enter(page)
    assert scores() == ["543"]


def test_a_second_tabs_refused_consent_and_other_demographics_are_not_ignored_silently(make_study, open_page):
    study = make_study(head=OPEN_LINK.format(5))
    for path in invite(study, 1)[0].path, f"/join/{study.token}/":
        first = open_page(path)
        second = first.context.new_page()
        second.goto(path)
        press(first)
        press(second, "I do not agree")
        expect(second.get_by_text("your first answer was kept")).to_be_visible()
        expect(second.get_by_text("Erase my answers")).to_be_visible()
    press(second, "Keep my answers and go back")
    for page, index in (first, 0), (second, 1):
        choose(page, index)
        press(page)
        assert page.get_by_text("your first answer was kept").count() == index
    assert Participant.objects.last().demographics["age"] == "18-30"


def test_a_scale_from_0_to_10_has_one_number_a_choice_and_passes_its_attention_check(open_scale):
    labels = [str(number) for number in range(11)]
    page = open_scale(labels, "trials.attention_checks = 1")
    assert page.locator(".question").first.locator("label").all_inner_texts() == labels
    while step(page).startswith("trial"):
        check = re.search("Please choose “(.*)”", page.inner_text("form"))
        page.keyboard.type(check[1] if check else "1015")
        assert get_checked(page) == ([check[1]] if check else ["10", "1", "5"])
        enter(page)
    assert set(scores()) == {"1126", ""}
    assert Trial.objects.get(kind="check").passed


def test_a_pause_separates_1_from_0_and_the_minus_key_chooses_negative_points(open_scale):
    page = open_scale([str(number) for number in range(11)])
    page.keyboard.type("1")
    expect(page.locator(".question").nth(1)).to_have_class("question marked")
    page.keyboard.type("0")
    assert get_checked(page) == ["1", "0"]
    page = open_scale(["-1", "0", "+1"], name="signed")
    page.keyboard.type("-110")
    assert get_checked(page) == ["-1", "+1", "0"]


def test_typing_11_answers_one_statement(open_scale):
    page = open_scale(["Low", *[""] * 9, "High"])
    page.keyboard.type("11210")
    assert get_checked(page) == ["11", "2", "10"]


@pytest.mark.parametrize("javascript", [True, False])
@pytest.mark.parametrize("labels", [FIVE_GERMAN_LABELS, SEVEN_GERMAN_LABELS], ids=len)
def test_long_labels_stay_on_the_screen_and_no_word_is_broken(open_scale, labels, javascript):
    page = open_scale(labels, java_script_enabled=javascript)
    for width in 320, 390, 820, 1024, 1366:
        page.set_viewport_size({"width": width, "height": 900})
        page.reload()
        problems = page.evaluate(
            """() => [...document.querySelectorAll(".choices span")].flatMap(({ firstChild: text, parentElement }) =>
                [...text.data.matchAll(/\\S+/g)].filter((word) => {
                    const range = new Range();
                    range.setStart(text, word.index);
                    range.setEnd(text, word.index + word[0].length);
                    const right = Math.min(innerWidth, parentElement.getBoundingClientRect().right);
                    return range.getClientRects().length > 1 || range.getBoundingClientRect().right > right;
                }).map(String))"""
        )
        assert (problems, page.evaluate("document.documentElement.scrollWidth")) == ([], width)
        row_count = len({box.bounding_box()["y"] for box in page.locator(".question").first.locator("label").all()})
        assert row_count in (1, len(labels)) or not javascript


def test_a_picture_enlarges_on_an_upright_phone_and_enter_saves_after_it_closes(at_a_trial):
    page = at_a_trial()
    page.set_viewport_size({"width": 390, "height": 844})
    for close_picture in lambda: page.keyboard.press("Escape"), page.get_by_text("Close").click:
        page.keyboard.type("123")
        (picture := page.locator(".pair img").last).click()
        assert page.locator("dialog img").bounding_box()["width"] > 1.9 * picture.bounding_box()["width"]
        close_picture()
        enter(page)
    assert scores() == ["123", "123"]


def test_the_open_link_with_a_prolific_id_ends_with_the_code_and_nothing_rated_is_translated(make_study, open_page):
    study = make_study(items=2, head=OPEN_LINK.format(5) + PROLIFIC)
    page = open_page(f"/join/{study.token}/?PROLIFIC_PID=0123456789abcdef01234567")
    advance_to(page, "trial-1")
    translatable = page.locator("h1 bdi, .question p, .question span").evaluate_all("all => all.map(x => x.translate)")
    assert set(translatable) == {False}
    advance_to(page, None)
    expect(page.locator(".code")).to_have_text("DONE&1")
    assert Participant.objects.get().recruitment["PROLIFIC_PID"] == "0123456789abcdef01234567"
