"""The report of a stored study says what happened in it, not what its study file asked for."""

import csv
import io
from dataclasses import replace

import pytest
from django.core.management import CommandError

from analysis.export import Export
from analysis.participant_text import describe_stopping
from analysis.public import for_publication
from analysis.query import study_evidence
from explainer.models import Explanation
from explainer.summary import summarise
from study.console.gallery import gallery
from study.exclusions import exclude_item
from study.lifecycle import close_study, open_study
from study.models import Trial
from study.preregistration import preregistration_page
from tests.analysis.known import page_text, render_text
from tests.analysis.stored import fill
from tests.support.studies import CONDITIONS


def read_report(study):
    return render_text(study_evidence(study))


def test_flags_are_in_the_findings_the_flow_the_datasheet_and_the_participants(make_study):
    fill(study := make_study(items=6, head="trials.attention_checks = 1"), 8)
    attentive = study.participants.first()
    checks = Trial.objects.filter(kind=Trial.Kind.CHECK)
    checks.update(passed=False)
    checks.filter(participant=attentive).update(passed=True)
    export = Export(study_evidence(study))
    assert (export.results.flow.flagged, export.results.flow.flags) == (7, {"failed-checks": 7})
    rows = list(csv.DictReader(io.StringIO(export.file("participants.csv").decode("utf-8-sig"))))
    assert [(row["flags"], row["failed_checks"]) for row in rows] == [("", "0")] + [("failed-checks", "1")] * 7
    assert export.results.without_flagged["detail"].conditions["dff"].n == 3
    text = render_text(for_publication(export.evidence))
    assert text.count("7 of the 8 analysed participants were flagged and not excluded.") == 3
    assert "7 of them flagged: 7 for failing attention checks" in text
    assert "Leaving them out changes" in text


@pytest.mark.parametrize(("dropped", "count"), [("i00", 0), ("i01", 1)])
def test_a_dropped_practice_item_is_not_claimed(make_study, dropped, count):
    study = make_study(items=6, opened=False, head='trials.practice = ["i00"]')
    exclude_item(study, study.dataset.entries.get(label=dropped), "blurred", "researcher")
    fill(study := open_study(study), 2)
    assert read_report(study).count("1 practice item") == 3 * count  # methods, departures and datasheet
    assert f"Practice trials: {count}." in preregistration_page(study).decode()


def test_a_closed_study_of_another_size_than_planned_keeps_the_caveat(make_study):
    fill(study := make_study(head="recruitment.participants = 5"), 3)
    source = study_evidence(close_study(study))
    caveat = "The p-values hold only if the decision to stop does not depend on them."
    assert render_text(source).count(f"closed with 3 of the 5 planned participants finished. {caveat}") == 2
    as_planned, larger = (replace(source.fieldwork, flow=replace(source.fieldwork.flow, finished=n)) for n in (5, 6))
    assert describe_stopping(as_planned) == ""
    assert describe_stopping(larger).endswith(f"more than the 5 planned. {caveat}")


def test_console_report_and_diagnosis_agree_on_divergence(make_study):
    control = '[conditions.shuffled]\nregions = "superpixel"\nrows = 2\ncolumns = 2\ncontrol = "random"\n'
    fill(study := make_study(items=3, head="compares_models = true", conditions=CONDITIONS + control), 3)
    Explanation.objects.update(diagnostics={"map": [1, 1]}, answer="same")
    for item, condition, answer in ("i00", "dff", "same"), ("i01", "dff", "other"), ("i02", "shuffled", "same"):
        stimulus = study.stimuli.get(entry__label=item, condition__name=condition)
        Explanation.objects.filter(pk=stimulus.explanation_id).update(diagnostics={"map": [-1, -1]}, answer=answer)
    ratings = study_evidence(study).ratings
    assert set(ratings["item"][ratings["divergent"] == "yes"]) == {"i00"}
    assert [row.entry.label for row in gallery(study, list(study.dataset.entries.all())) if row.divergent] == ["i00"]
    assert [line for line in summarise(study.dataset) if "Items:" in line] == ["  Items: i00"]
    assert "so for 1 of the 2 items that could be compared" in read_report(study)


def test_primary_contrasts_reach_the_preregistration_the_plan_and_the_report(make_study, run, tmp_path):
    head = 'analysis.primary_contrasts = [{conditions = ["superpixel", "dff"], criteria = ["detail"]}]'
    fill(study := make_study(head=head), 4)
    assert "primary contrasts: dff against superpixel on detail." in page_text(preregistration_page(study).decode())
    assert "Holm-corrected over 1 primary contrast." in read_report(study)
    sizes = ["--participants", 4, "--items", 4, "--runs", 100, "--out", tmp_path / "plan"]
    printed = run("plan_study", "toy", "--effect", "dff=0.5", *sizes)
    assert "Holm-corrected over 1 primary contrast," in printed
    assert "detail: showing a difference when dff is 0.50 points better than superpixel" in printed
    assert "satisfaction: showing" not in printed


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        ('conditions = ["dff", "superpixl"]', "did you mean 'superpixel'"),
        ('conditions = ["dff", "dff"]', "with itself"),
        ('conditions = ["dff", "superpixel"], criteria = ["detial"]', "did you mean 'detail'"),
    ],
)
def test_a_wrong_primary_contrast_is_refused(make_study, contrast, message):
    with pytest.raises(CommandError, match=message):
        make_study(head=f"analysis.primary_contrasts = [{{{contrast}}}]")
