import csv
import re

import pytest
from django.utils import timezone

from explainer.models import Explanation
from study.models import Participant, Study
from tests.support.studies import PROLIFIC, Visitor, from_prolific, invited, write_study_file

TOY = "/console/studies/toy/"


def words(response):
    assert response.status_code == 200
    return " ".join(re.sub("<.*?>", " ", response.text).split())


def test_a_researcher_pilots_opens_pauses_and_closes_a_study(make_study, researcher):
    make_study(opened=False)
    for button, status in {"pilot": "pilot", "open": "open", "pause": "paused", "close": "closed"}.items():
        assert f'action="{TOY}{button}/"' in researcher.get(TOY).text
        researcher.post(f"{TOY}{button}/")
        assert Study.objects.get().status == status


def test_a_study_that_is_not_ready_says_why_and_stays_shut(run, tmp_path, toy_models, researcher):
    run("load_study", write_study_file(tmp_path))
    assert words(researcher.get(f"{TOY}items/")).count("Not computed yet") == 8
    assert "cannot be opened: 8 of its explanations" in words(researcher.post(f"{TOY}open/", follow=True))
    assert "a preview needs" in words(researcher.post(f"{TOY}preview/", {"group": 0}, follow=True))
    assert Study.objects.get().status == "draft"


def test_links_can_be_copied_or_downloaded(make_study, researcher):
    make_study(head=PROLIFIC)
    assert "whole number" in words(researcher.post(f"{TOY}invite/", {"count": "two"}, follow=True))
    page = researcher.post(f"{TOY}invite/", {"count": 2, "back": f"{TOY}links/"}, follow=True).text
    shared, *personal = re.findall(r'data-copy="(.*?)"', page)
    assert shared.endswith(
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&amp;STUDY_ID={{%STUDY_ID%}}&amp;SESSION_ID={{%SESSION_ID%}}"
    )
    assert [Visitor(link).step for link in personal] == ["consent"] * 2
    sheet = researcher.get(f"{TOY}files/links.csv").getvalue().decode()
    assert [row["link"] for row in csv.DictReader(sheet.splitlines())] == personal


def test_the_gallery_shows_every_item_under_every_condition_with_whatever_diagnostics_it_has(study, researcher):
    Explanation.objects.filter(stimulus__condition__name="dff").update(diagnostics={}, evaluations=0, regions="")
    page = researcher.get(f"{TOY}items/")
    pictures = set(re.findall(r'src="([^"]+explanation.jpg)"', page.text))
    assert [researcher.get(address).status_code for address in pictures] == [200] * 8
    assert words(page).count("model answers 16 regions 4.0") == words(page).count("model answers") == 4


@pytest.mark.parametrize("group", [0, 1])
def test_a_preview_shows_a_groups_pages_and_counts_nowhere(make_study, researcher, group):
    study = make_study(opened=False)
    preview = Visitor(researcher.post(f"{TOY}preview/", {"group": group}).url, researcher).complete()
    assert "Preview: nothing here counts" in preview.html
    assert set(preview.participant.trials.values_list("stimuli__group", flat=True)) == {group}
    assert not study.result_ratings().exists()
    assert "0 of 14 finished" in words(researcher.get("/console/"))


def test_progress_flags_comments_and_whom_to_pay(make_study, researcher):
    study = make_study(head=PROLIFIC)
    finished = from_prolific(study).complete(comment="Too blurry.", seconds=1).participant
    invited(study).reach_trials().choose(1)
    Participant.objects.filter(pk=invited(study).reach_trials().participant.pk).update(reserved_until=timezone.now())

    progress = words(researcher.get(f"{TOY}progress/"))
    groups = [list(map(int, row)) for row in re.findall(r"g\d (\d) (\d) (\d)", progress)]
    assert [sum(column) for column in zip(*groups, strict=True)] == [1, 1, 1]
    assert groups[finished.group][0] == 1
    assert "1 of 4" in words(researcher.get(f"{TOY}participants/"))
    flagged = words(researcher.get(f"{TOY}participants/?flagged=yes"))
    assert ("speeding a median of 1.0 s" in flagged, "5f00aa" in flagged, "p002" in flagged) == (True, True, False)
    assert "Too blurry." in words(researcher.get(f"{TOY}comments/"))
    row = next(csv.DictReader(researcher.get(f"{TOY}files/recruitment.csv").getvalue().decode().splitlines()))
    assert (row["PROLIFIC_PID"], row["stage"], row["flags"]) == ("5f00aa", "finished", "speeding straight-lining")


@pytest.mark.parametrize(("tab", "left"), [("participants", 0), ("items", 9)])
def test_an_exclusion_needs_a_reason_and_stays_on_record_when_undone(study, researcher, tab, left):
    invited(study).complete()
    address = re.search(r'action="([^"]+/exclude/)"', researcher.get(f"{TOY}{tab}/").text)[1]
    assert "give a reason" in words(researcher.post(address, {"reason": " "}, follow=True))
    for _ in range(2):
        researcher.post(address, {"reason": "a good reason"})
    assert (study.result_ratings().count(), study.result_ratings(with_excluded=True).count()) == (left, 12)
    researcher.post(re.search(r'action="([^"]+/lift/)"', researcher.get(f"{TOY}{tab}/").text)[1])
    assert study.result_ratings().count() == 12
    assert re.search("a good reason .* by ada .* by ada", words(researcher.get(f"{TOY}exclusions/")))


def test_a_form_returns_only_to_this_site(study, researcher):
    assert researcher.post(f"{TOY}pause/", {"back": "//example.org/"}).url == TOY


def test_a_simulated_study_says_so_on_every_page_and_file(make_study, researcher, run):
    study = make_study(opened=False)
    assert "Simulated" not in researcher.get(TOY).text + invited(study).html
    Study.objects.update(simulated=True)
    run("open_study", "toy")
    assert "Simulated study" in invited(study).complete().html
    for page in ["", "items/", "links/", "participants/", "comments/", "exclusions/", "files/preregistration.html"]:
        assert b"Simulated study" in researcher.get(TOY + page).getvalue()
    for sheet in ["links.csv", "recruitment.csv"]:
        assert researcher.get(f"{TOY}files/{sheet}").getvalue().endswith(b",True\r\n")
    assert b'"simulated": true' in researcher.get(f"{TOY}files/protocol.json").getvalue()
