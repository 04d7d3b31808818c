"""Headless Chromium takes part, and everything that goes wrong for people goes wrong for it."""

import csv
import random
import re
import threading
import time
from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import OperationalError
from django.utils import timezone
from playwright.sync_api import expect

from study import exclusions, flow
from study.lifecycle import invite
from study.models import Participant, Rating, Trial
from study.preregistration import preregistration_page
from tests.support.browser import choose, enter, log_in, press, scores, step
from tests.support.studies import EVERYTHING, PROLIFIC, from_prolific, invited
from xaistudy.storage.blobs import stored_path

# Preloading would have axe add inline styles of its own, which the pages refuse.
WCAG_22_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "preload": False}


@pytest.mark.parametrize("javascript", [True, False])
def test_the_export_holds_exactly_what_was_clicked(study, open_page, run, tmp_path, javascript):
    # Item, condition and criterion are told from what is on the screen, not from the tables that laid it out.
    condition_of = {stored_path(s.explanation.overlay).read_bytes(): s.condition.name for s in study.stimuli.all()}
    page, clicked, hand = open_page(invite(study, 1)[0].path, java_script_enabled=javascript), [], random.Random(1)
    while not step(page).startswith("trial"):
        choose(page, 0)
        press(page)
    while step(page).startswith("trial"):
        assert not page.locator(":checked").count()
        item = re.search(r"shown in (i\d\d)", page.inner_text("h1"))[1]
        condition = condition_of[page.request.get(page.locator(".pair img").last.get_attribute("src")).body()]
        for criterion, statement in study.protocol.criteria.items():
            score, label = hand.choice(study.protocol.scale.choices)
            page.get_by_role("radiogroup", name=statement).get_by_text(label, exact=True).click()
            clicked.append(["p001", item, condition, criterion, str(score)])
        press(page)
    press(page)
    expect(page.locator("h1")).to_have_text("Thank you")

    run("export_report", "toy", "--out", tmp_path / "report")
    with (tmp_path / "report/ratings.csv").open(encoding="utf-8-sig") as file:
        assert sorted(row[:5] for row in list(csv.reader(file))[1:]) == sorted(clicked)
    assert len(clicked) == 12
    assert all(0 < seconds < 60 for seconds in Trial.objects.values_list("seconds", flat=True))


def test_a_study_can_be_done_by_keyboard_alone(study, open_page):
    page = open_page(invite(study, 1)[0].path)
    page.keyboard.press("Tab")
    enter(page)
    for key in ["Tab", "Space"] * 5:
        page.keyboard.press(key)
    enter(page)
    page.keyboard.press("Tab")
    enter(page)
    for keys in [
        ["1", "2", "Enter", "3"],  # Enter does nothing while an answer is missing
        ["5", "9", "4", "Backspace", "2", "1"],  # there is no 9, and Backspace goes back
        ["Tab", "Enter", "4", "Escape", "3", "3", "3"],  # keys choose nothing while a picture is enlarged
        ["Tab", "Tab", "Tab", "Space", "Tab", "ArrowRight", "Tab", "ArrowRight", "ArrowRight"],
    ]:
        for key in keys:
            page.keyboard.press(key)
        enter(page)
    page.keyboard.press("Tab")
    page.keyboard.type("1 good study")
    page.keyboard.press("Tab")
    enter(page)
    assert scores() == ["123", "521", "333", "123"]
    assert Participant.objects.finished().get().comment == "1 good study"


@pytest.mark.parametrize("javascript", [True, False])
def test_back_reload_a_double_click_and_a_second_tab_neither_lose_nor_double_an_answer(at_a_trial, javascript):
    page = at_a_trial(java_script_enabled=javascript)
    choose(page, 0)
    press(page)
    page.go_back()
    page.go_forward()
    page.reload()
    assert (step(page), page.locator(":checked").count(), scores()) == ("trial-2", 0, ["111"])

    choose(page, 1)
    with page.expect_navigation():
        page.get_by_text("Save and continue").dblclick()
    expect(page.locator(".progress")).to_contain_text("3 of 4")
    assert scores() == ["111", "222"]

    other = page.context.new_page()
    other.goto(page.url)
    choose(page, 2)
    press(page)
    choose(other, 4)
    press(other)
    expect(other.get_by_text("your first answer was kept")).to_be_visible()
    assert (step(other), other.locator(":checked").count(), scores()) == ("trial-4", 0, ["111", "222", "333"])


def test_a_page_left_open_overnight_is_saved_and_the_link_resumes_on_another_device(at_a_trial, open_page, settings):
    page = at_a_trial()
    choose(page, 3)
    page.context.clear_cookies()
    settings.SECRET_KEY = "the server has even been given a new key"
    Participant.objects.update(reserved_until=timezone.now() - timedelta(hours=12))
    press(page)
    assert (scores(), Participant.objects.holding_a_place().count()) == (["444"], 1)
    assert step(open_page(page.url, is_mobile=True)) == "trial-2"


def test_a_dropped_connection_keeps_the_answer_on_the_screen_and_sends_it_again(at_a_trial):
    page = at_a_trial()
    warning = page.get_by_text("Your answer has not been saved yet")
    page.context.set_offline(True)
    page.keyboard.type("123\n")
    expect(warning).to_be_visible()
    assert (page.locator(":checked").count(), scores()) == (3, [])
    with page.expect_navigation():
        page.context.set_offline(False)

    # The answer arrives and the reply is lost. Then a hotel's login page answers in the server's place.
    for fault in [
        lambda route: (route.fetch(), route.abort()),
        lambda route: route.fulfill(body="Log in to the Wi-Fi"),
    ]:
        page.route(page.url, fault, times=1)
        page.keyboard.type("451\n")
        expect(warning).to_be_visible()
        enter(page)
        assert not page.get_by_text("your first answer was kept").count()
    assert (step(page), scores()) == ("trial-4", ["123", "451", "451"])


@pytest.mark.parametrize("javascript", [True, False])
def test_no_code_is_shown_while_the_database_fails_and_the_answer_can_be_sent_again(
    make_study, open_page, monkeypatch, javascript
):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    visitor = from_prolific(make_study(head=PROLIFIC)).reach_trials().rate_all()
    page = open_page(visitor.link, java_script_enabled=javascript)
    page.locator("textarea").fill('Two\n"lines"')
    with monkeypatch.context() as patch:
        patch.setattr(flow, "finish", fail)
        page.get_by_text("Finish").click()
        expect(page.get_by_text("Your answer has not been saved yet").first).to_be_visible()
        assert "DONE" not in page.content()
    press(page)
    link = page.get_by_text("Return to Prolific").get_attribute("href")
    assert link == "https://app.prolific.com/submissions/complete?cc=DONE%261"
    assert visitor.participant.comment == 'Two\n"lines"'


def test_pictures_are_preloaded_and_enlarge_and_one_that_is_missing_is_neither_rated_nor_timed(at_a_trial):
    page = at_a_trial()
    loaded = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert {f"{page.url}2/photo.jpg", f"{page.url}2/explanation.jpg"} <= set(loaded)
    picture = page.locator(".pair img").last
    picture.click()
    assert page.locator("dialog img").bounding_box()["height"] > 1.5 * picture.bounding_box()["height"]

    page.route("**/1/explanation.jpg", lambda route: route.abort(), times=1)
    started = time.monotonic()
    page.reload()
    page.keyboard.type("111\n")
    warning = page.get_by_text("The pictures have not loaded")
    expect(warning).to_be_visible()
    expect(warning).to_be_hidden(timeout=20_000)
    assert not Rating.objects.exists()
    enter(page)
    assert Trial.objects.first().seconds < time.monotonic() - started - 1.9


def test_the_console_follows_progress_and_copies_links(study, open_page, run):
    page = open_page("/", permissions=["clipboard-read", "clipboard-write"])
    page.clock.install()
    log_in(page, run)
    page.goto("/console/studies/toy/")
    visitor = invited(study).complete()
    page.clock.fast_forward(5000)
    expect(page.locator(".figures dd").first).to_have_text("1")
    page.goto("/console/studies/toy/links/")
    page.get_by_text("Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == visitor.participant.link


def test_the_console_shows_that_it_is_building_a_file_until_that_arrives(study, open_page, run, monkeypatch):
    built = threading.Event()
    monkeypatch.setattr("analysis.views._build", lambda *arguments: built.wait(20) and b"the ratings")
    page = open_page("/")
    log_in(page, run)
    page.goto("/console/studies/toy/")
    with page.expect_download() as arriving:
        page.get_by_role("link", name="ratings.csv").click()
        expect(page.get_by_text("Building it")).to_be_visible()
        built.set()
    assert (arriving.value.suggested_filename, arriving.value.path().read_text()) == ("toy-ratings.csv", "the ratings")
    expect(page.get_by_text("Building it")).to_be_hidden()


def test_a_trial_with_every_extra_fits_a_small_laptop(make_study, open_page):
    page = open_page(invited(make_study(head=EVERYTHING)).reach_trials().participant.path)
    for height in 768, 650:  # the screen, and what a browser's bars leave of it
        page.set_viewport_size({"width": 1366, "height": height})
        size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert size == [1366, height]
        assert page.locator(".pair img").first.bounding_box()["height"] > height / 3


@pytest.mark.slow
@pytest.mark.parametrize("width", [1440, 390])
def test_no_page_violates_wcag_or_the_content_security_policy_or_is_too_wide(make_study, open_page, run, width):
    study, axe, problems = make_study(items=3, head=EVERYTHING), Axe(), []
    page = open_page("/")
    page.set_viewport_size({"width": width, "height": 768})
    page.on(
        "console",
        lambda message: "Content Security Policy" in message.text and problems.append((page.url, message.text)),
    )

    def check(address=None):
        if address:
            page.goto(address)
        page.evaluate("document.querySelectorAll('main details').forEach((each) => each.open = true)")
        for violation in axe.run(page, options=WCAG_22_AA).response["violations"]:
            problems.append((page.url, violation["id"], violation["nodes"][0]["html"]))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            problems.append((page.url, "too wide"))

    for address in ["/", "/p/unknown/", "/console/login/", f"/join/{study.token}/?declined=yes"]:
        check(address)
    page.goto(f"/join/{study.token}/prolific/?PROLIFIC_PID=5f00aa")
    while current := step(page):
        if current == "trial-1":
            with page.expect_navigation():
                page.evaluate("document.forms[0].submit()")  # unanswered, to see the errors
            page.locator(".pair img").first.click()
            check()
            page.keyboard.press("Escape")
            page.evaluate("document.querySelectorAll('.warning').forEach((each) => each.hidden = false)")
        if current not in ("trial-3", "trial-4"):
            check()
        page.evaluate("document.querySelectorAll('.warning').forEach((each) => each.hidden = true)")
        choose(page, 0)
        press(page)
    check()
    check(f"{page.url}withdraw/")

    exclusions.exclude_participant(invited(study).complete(comment="Fine.").participant, "a colleague")
    exclusions.exclude_item(study, study.dataset.entries.last(), "blurred")
    make_study("draft", items=3, opened=False)
    log_in(page, run)
    for address in ["", "tables/", "tables/study/rating/", f"tables/study/study/{study.pk}/change/"]:
        check(f"/console/{address}")
    for tab in [
        "draft/",
        "toy/",
        *(f"toy/{each}/" for each in ["items", "participants", "comments", "exclusions", "links"]),
    ]:
        check(f"/console/studies/{tab}")
    press(page, "Log out and start lab mode")
    check()
    check(f"/join/{study.token}/prolific/?PROLIFIC_PID=5f00aa&SESSION_ID=another")
    page.goto("about:blank")
    page.set_content(preregistration_page(study).decode())
    check()
    assert not problems, "\n".join(map(str, problems))
