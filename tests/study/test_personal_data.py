"""What must not reach a public export, a preregistration or an archive, and what must not survive an erasure."""

import csv
import hashlib
import io
import json
import zipfile

import openpyxl
import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from analysis import latex
from analysis.public import POOLED_LABEL, pool_small_cells
from analysis.query import study_evidence
from analysis.spreadsheets import data_sheets, to_csv, to_xlsx
from study.exclusions import exclude_item, exclude_participant
from study.lifecycle import open_study, pilot_study
from study.models import Exclusion, Study, Trial
from study.preregistration import protocol_document
from study.privacy import withdraw
from study.simulation import simulated_copy
from tests.support.studies import OPEN_LINK, PROLIFIC, Visitor, from_prolific, invited

ANN, BOB, SUBMISSION = "5f3a" * 6, "60cb" * 6, "77d1" * 6


def read_all(directory):
    """Return the content of every file, with zip and xlsx files unpacked."""
    contents = []
    for path in filter(lambda path: path.is_file(), directory.rglob("*")):
        contents.append(path.read_bytes())
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
    return b"".join(contents)


def test_public_files_have_the_category_of_an_exclusion_and_never_its_reason(make_study, researcher, run, tmp_path):
    study, public = make_study(items=5, opened=False), tmp_path / "public"
    first, second = study.dataset.entries.all()[:2]

    def exclude(target, category):
        form = {"reason": "ann@example.org wrote", "category": category}
        researcher.post(f"/console/studies/toy/{target}/exclude/", form)

    exclude(f"items/{first.pk}", "ann@example.org")
    exclude(f"items/{first.pk}", "rights")
    study = open_study(study)
    people = [invited(study).complete().participant for _ in range(3)]
    exclude(f"items/{second.pk}", "answer")
    exclude(f"participants/{people[0].number}", "duplicate")
    run("export_report", "toy", "--public", "--out", public)
    run("export_protocol", "toy", "--out", public)
    run("pack_study", "toy", "--out", public / "toy.zip")
    assert b"ann@example" not in read_all(public)
    assert b'"ada"' not in read_all(public)
    results = json.loads((public / "results.json").read_text())
    expected = ["Took part more than once", "Licence or privacy", "Unsuitable model answer"]
    assert [exclusion["reason"] for exclusion in results["exclusions"]] == expected
    assert results["demographics"] == {}
    assert json.loads((public / "protocol.json").read_text())["dropped"] == {"i00": "Licence or privacy"}

    with pytest.raises(CommandError, match="holds the export of toy's results"):
        run("export_report", "toy", "--pilot", "--out", public)
    run("export_report", "toy", "--out", private := tmp_path / "private")
    assert b"ann@example" in read_all(private)
    assert (private / "participants.csv").stat().st_mode & 0o077 == 0


@given(st.lists(st.integers(0, 12), min_size=2, max_size=7))
@settings(derandomize=True, deadline=None)
def test_no_published_demographic_count_is_under_five_or_follows_from_the_total(counts):
    answers = {f"answer {index}": count for index, count in enumerate(counts)}
    published = pool_small_cells(answers)
    assert all(count >= 5 for count in published.values())
    assert sum(published.values()) in (0, sum(counts))
    assert all(answers[answer] == count for answer, count in published.items() if answer != POOLED_LABEL)
    if all(count == 0 or count >= 5 for count in counts):
        assert published == {answer: count for answer, count in answers.items() if count}


def test_a_withdrawal_removes_the_ids_from_every_reason_and_comment(make_study):
    study = pilot_study(make_study(items=5, head=PROLIFIC, opened=False))
    ann = from_prolific(study, ANN, SUBMISSION).complete().participant
    bob = from_prolific(study, BOB).complete(comment=f"My partner is {ANN.upper()}.").participant
    exclude_item(study, study.dataset.entries.first(), f"{ANN} knew the place", "ada", "photo")
    exclude_participant(bob, f"{BOB} shares a computer with {SUBMISSION}", "ada")
    copy = simulated_copy(study)
    withdraw(ann)
    bob.refresh_from_db()
    assert bob.comment == "My partner is [id]."
    reasons = list(Exclusion.objects.values_list("reason", flat=True))
    assert set(reasons) == {"[id] knew the place", f"{BOB} shares a computer with [id]", "as in the original"}
    assert ANN.encode() not in protocol_document(copy)


def test_a_purge_redacts_ids_only_also_in_later_text_and_keeps_the_protocol_hash(make_study, run):
    study = make_study(items=5, head=PROLIFIC, opened=False)
    exclude_item(study, study.dataset.entries.first(), f"test 1 by {BOB}", "ada")
    study = open_study(study)
    Visitor(f"/join/{study.token}/prolific/?PROLIFIC_PID=test&STUDY_ID=1&SESSION_ID=explanation").send(consent="yes")
    comment = "Page 1 was hard. Nice test, nice explanation of resnet50."
    other = invited(study).complete(comment=comment).participant
    late = from_prolific(study, "late2comment").reach_trials().rate_all()
    run("close_study", "toy")
    run("purge_ids", "toy")
    late.send(comment="I am late2comment, page 1.")
    other.refresh_from_db()
    assert (other.comment, late.participant.comment) == (comment, "I am [id], page 1.")
    assert "first answer was kept" not in late.html
    assert Exclusion.objects.get().reason == "test 1 by [id]"
    assert exclude_participant(other, f"is {ANN}").reason == "is [id]"
    assert hashlib.sha256(protocol_document(Study.objects.get())).hexdigest() == study.protocol_hash


@pytest.mark.parametrize("session", [SUBMISSION, ""])
def test_a_prolific_id_alone_opens_nobodys_pages(make_study, session):
    study = make_study(head=PROLIFIC + OPEN_LINK.format(5))
    owner = from_prolific(study, ANN, session).complete()
    for entrance in "prolific/", "":
        for query in "", "&SESSION_ID=", f"&SESSION_ID={BOB}":
            stranger = Visitor(f"/join/{study.token}/{entrance}?PROLIFIC_PID={ANN}{query}")
            stranger.send(step="consent", consent="yes")
            assert "has been used already" in stranger.html
            assert owner.participant.token not in stranger.html + stranger.link
    returning = Visitor(f"/join/{study.token}/prolific/?PROLIFIC_PID={ANN}&SESSION_ID={session}", owner.client)
    assert returning.link == owner.link
    assert study.participants.count() == 1


AWKWARD_CHARACTERS = "\ufffe\uffff\0\x01\x0b\x1a\x7f\x85\r\n\t\u2028\ufeff\u202e\"',;=#\\{}$%&<>_"


def test_no_text_that_a_form_accepts_breaks_an_export(make_study, researcher, run, tmp_path):
    study = make_study(items=2, head="trials.ask_comment = true\ndemographics = {}")
    invited(study).complete()

    @given(st.text(st.characters(codec="utf-8") | st.sampled_from(AWKWARD_CHARACTERS), max_size=30))
    @example(f"a{AWKWARD_CHARACTERS}z")
    @settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    def check_text(text):
        participant = invited(study).complete(comment=f"{text}.", **{"q-extra.comment": text}).participant
        form = {"reason": f"{text}.", "category": "other"}
        researcher.post(f"/console/studies/toy/participants/{participant.number}/exclude/", form)
        sheets = {"comments": data_sheets(study_evidence(study))["comments"]}
        rows = list(csv.reader(io.StringIO(to_csv(sheets["comments"]).decode("utf-8-sig"), newline="")))
        assert {participant.comment, f"'{participant.comment}"} & {cell for row in rows for cell in row}
        book = openpyxl.load_workbook(io.BytesIO(to_xlsx(sheets, print)))
        assert book["comments"].max_row == len(rows)
        assert "\n" not in latex.escape(participant.exclusions.get().reason)

    check_text()
    assert Trial.objects.filter(comment__contains="\uffff").exists()
    run("export_report", "toy", "--out", tmp_path / "report")
    assert (tmp_path / "report/comments.csv").read_bytes().startswith(b"\xef\xbb\xbfparticipant,")
    run("pack_study", "toy", "--with-participants", "--out", tmp_path / "toy.zip")
