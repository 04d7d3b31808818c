import io
import json
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connections
from django.urls import reverse
from filelock import FileLock

from analysis import views
from analysis.departures import departures
from analysis.export import Export
from analysis.query import people, study_evidence
from analysis.ratings_file import Layout, read_ratings
from analysis.results import analyze
from explainer.models import Explanation
from study.exclusions import exclude_item, exclude_participant, lift
from study.lifecycle import invite, open_study
from study.models import Study
from study.privacy import withdraw
from tests.analysis.known import page_text, rows_of
from tests.analysis.stored import fill
from tests.support.servers import database_url
from tests.support.studies import CONDITIONS, Visitor
from tests.support.toy import scene

COMMENT = "=1+1 <script>my secret</script>"


@pytest.fixture
def export(run, tmp_path):
    def export(*options):
        run("export_report", "toy", "--out", tmp_path / "out", *options)
        return tmp_path / "out"

    return export


@pytest.fixture
def console(client, admin_user):
    client.force_login(admin_user)
    return lambda name: client.get(reverse("analysis:file", args=["toy", name]))


def every_text(folder):
    """With the workbook unpacked."""
    with zipfile.ZipFile(folder / "ratings.xlsx") as book:
        contents = [*map(book.read, book.namelist()), *(path.read_bytes() for path in folder.rglob("*.*"))]
    return b"".join(contents).decode(errors="replace")


def test_the_export_holds_exactly_what_people_chose(make_study, export):
    study = make_study(items=5, head='trials.practice = ["i04"]\ntrials.attention_checks = 1')
    first, second, dropout = invite(study, 3)
    Visitor(first.link).complete(1, COMMENT)
    Visitor(second.link).complete(4)
    Visitor(dropout.link).reach_trials().choose(5).choose(5)
    Visitor(invite(study, 1, pilot=True)[0].link).complete(3)
    study.dataset.entries.update(credit="Photo <by> Somebody")
    out = export()
    rows = rows_of(out / "ratings.csv")
    assert list(rows[0])[:5] == ["participant", "item", "condition", "criterion", "score"]
    chosen = [("p001", "1")] * 12 + [("p002", "4")] * 12 + [("p003", "5")] * 3
    assert [(row["participant"], row["score"]) for row in rows] == chosen
    assert {(row["answer"], row["bleu"][:3]) for row in rows if row["item"] == "i00"} == {("a red square", "100")}
    assert [row["comment"] for row in rows_of(out / "comments.csv")] == [f"'{COMMENT}"]
    results, html = json.loads((out / "results.json").read_text()), (out / "report.html").read_text(encoding="utf-8")
    assert (results["flow"]["consented"], results["flow"]["finished"], results["flow"]["unfinished"]) == (3, 2, 1)
    assert results["demographics"]["gender"]["Female"] == 3
    assert results["protocol_hash"] == study.protocol_hash
    assert html.count("data:image/jpeg") == 12
    assert "<script" not in html
    for expected in COMMENT, "Photo <by> Somebody", study.protocol_hash, "Interim: 2 of the 14":
        assert expected in page_text(html)
    assert not re.search("SIMULATED|PILOT", html)

    again = analyze(read_ratings(out / "ratings.csv", Layout())).criteria["detail"]
    assert again == analyze(study_evidence(study)).criteria["detail"]
    pilot = Export(study_evidence(study, pilot=True), photos=False)
    assert pilot.evidence.ratings["score"].tolist() == [3] * 12
    assert "PILOT" in (html := pilot.file("report.html").decode())
    assert "image/jpeg" not in html


def test_a_public_export_and_a_withdrawal_leave_nothing_private_in_the_folder(make_study, export):
    study = make_study()
    fill(study, 7)
    first, second = study.participants.all()[:2]
    study.participants.filter(pk=first.pk).update(comment=COMMENT, recruitment={"PROLIFIC_PID": "5f3abc77"})
    exclude_participant(first, "5f3abc77 asked twice", "researcher")
    private = ["my secret", "5f3abc77", f"{first.consented_at:%H:%M:%S}+", "demographic_age"]
    written = every_text(export())
    assert all(text in written for text in private)

    withdraw(second)
    written = every_text(out := export("--public"))
    assert [text for text in [*private, f"{second},", f">{second}<"] if text in written] == []
    results = json.loads((out / "results.json").read_text())
    assert (results["flow"]["withdrawn"], results["participants"]) == (1, 5)
    assert results["exclusions"][0]["reason"] == "Not specified"
    withdraw(study.participants.last())
    assert Export(study_evidence(study), public=True).evidence.fieldwork.demographics == {}


def test_exclusions_are_listed_with_the_results_with_and_without_them(make_study, tmp_path):
    study = make_study(items=9, opened=False)
    exclude_item(study, study.dataset.entries.get(label="i00"), "blurred <photo>", "researcher", "photo")
    fill(study := open_study(study), 8)
    before = analyze(study_evidence(study))
    assert before.with_excluded == {}
    exclude_participant(study.participants.first(), "too quick")
    exclude_item(study, study.dataset.entries.get(label="i01"), "wrong question", "researcher")
    lift(exclude_participant(study.participants.last(), "a mistake", "researcher"))
    export = Export(study_evidence(study))
    after = export.results
    assert (after.participants, after.items, after.flow.excluded) == (7, 7, 1)
    assert after.with_excluded["detail"].contrasts[0].p_holm == before.criteria["detail"].contrasts[0].p_holm
    assert after.with_excluded["detail"].alpha == before.criteria["detail"].alpha
    assert after.criteria["detail"].contrasts[0].difference != before.criteria["detail"].contrasts[0].difference
    text = page_text(export.file("report.html").decode())
    assert "participant p001 the protocol Not specified: too quick" in text
    assert "dropped item i00 a researcher Unsuitable photo: blurred <photo>" in text
    assert "item i01 a researcher Not specified: wrong question" in text
    assert "Putting the excluded ratings back changes" in text
    assert "a mistake" not in text
    (tmp_path / "ratings.xlsx").write_bytes(export.file("ratings.xlsx"))
    assert len(read_ratings(tmp_path / "ratings.xlsx", Layout()).ratings) == after.ratings


def test_diagnostics_give_faithfulness_and_divergence_and_may_be_absent(make_study):
    fill(study := make_study(head="trials.ask_correctness = true"), 4)
    Explanation.objects.update(diagnostics={})
    for item, condition, diagnostics in (
        ("i00", "dff", {"map": [1, 1], "deletion": 0.25}),
        ("i00", "superpixel", {"map": [1, -1]}),
        ("i01", "dff", {"map": [1, 1]}),
        ("i01", "superpixel", {"map": [2, 1]}),
    ):
        stimulus = study.stimuli.get(entry__label=item, condition__name=condition)
        Explanation.objects.filter(pk=stimulus.explanation_id).update(diagnostics=diagnostics)
    evidence = study_evidence(study)
    assert evidence.ratings.groupby("item")["divergent"].first().dropna().to_dict() == {"i00": "yes", "i01": "no"}
    assert evidence.ratings["deletion"].dropna().tolist() == [0.25] * 6
    subsets = analyze(evidence).criteria["detail"].subsets
    assert (list(subsets["answer_correct"]), list(subsets["question_type"])) == (
        ["yes", "partly", "no"],
        ["action", "scene"],
    )


def test_the_methods_name_each_departure_from_the_paper(make_study):
    conditions = f'{CONDITIONS}fill = "blur"\npreset = "paper"\n[criteria]\ndetail = "It is detailed."'
    fill(study := make_study(head='language = "de"\ntrials.attention_checks = 2', conditions=conditions), 3)
    evidence = study_evidence(study)
    said = "; ".join(departures(evidence, analyze(evidence)))
    for clause in (
        "3 participants, not 14",
        "4 items, not 40",
        "the criteria were detail, not detail, completeness and satisfaction",
        "the wording of detail differed",
        "the language was de",
        "2 attention checks",
        "the model was Salesforce/blip-vqa-base, not OFA-large",
        "for dff, Shapley values were estimated from adaptively chosen coalitions",
        "2 regions besides the leftover, not 10",
        "for superpixel, the grid had 2 rows, not 3",
        "blur",
    ):
        assert clause in said
    assert not re.search("scale|practice|comprehension|conditions were", said)


def test_imported_explanations_without_references_or_diagnostics_have_a_report(db, run, tmp_path):
    for number, name in enumerate("ab"):
        scene("red", number).save(tmp_path / f"{name}.png")
        (tmp_path / "cam").mkdir(exist_ok=True)
        np.save(tmp_path / "cam" / f"{name}.npy", np.eye(3))
    shutil.copytree(tmp_path, tmp_path / "lime", ignore=shutil.ignore_patterns("cam", "lime"))
    (tmp_path / "items.csv").write_text("image,answer,other,credit,licence\na.png,x,x,Ann,CC0\nb.png,x,y,Ann,CC0\n")
    (tmp_path / "s.toml").write_text(
        'consent = "Yes?"\ninstructions = "Rate."\ncompares_models = true\nsource.path = "items.csv"\n'
        'conditions.cam.attributions = "cam"\nconditions.lime = {pictures = "lime", answers = "other"}\n'
    )
    run("load_study", tmp_path / "s.toml")
    fill(study := open_study(Study.objects.get()), 4)
    text = page_text(Export(study_evidence(study)).file("report.html").decode())
    for expected in "lime were made elsewhere", "explained different answers", "has references", "Photo: Ann, CC0":
        assert expected in text
    assert not re.search(r"Shapley|\b(nan|None)\b", text)


def test_a_simulated_draft_without_ratings_has_a_report(make_study, export):
    make_study(opened=False)
    Study.objects.update(simulated=True)
    out = export()
    text = page_text((out / "report.html").read_text(encoding="utf-8"))
    assert "there are no ratings" in text
    assert "SIMULATED" in text
    assert not re.search(r"\b(nan|None)\b", text)
    assert json.loads((out / "results.json").read_text())["simulated"] is True


@pytest.mark.django_db(transaction=True)
def test_the_console_builds_in_another_process_and_reading_locks_nobody_out(make_study, console, monkeypatch, home):
    monkeypatch.setenv("DATABASE_URL", database_url())
    Visitor(invite(study := make_study(), 1)[0].link).complete(comment=COMMENT)
    before = set(home.rglob("*"))
    response = console("public.zip")
    assert response["Content-Disposition"] == 'attachment; filename="toy-public.zip"'
    assert "no-store" in response["Cache-Control"]
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        assert "12 ratings" in (html := archive.read("report.html").decode())
        assert "my secret" not in html
    assert set(home.rglob("*")) - before <= {home / "report.lock"}

    def write_meanwhile(*arguments):
        with ThreadPoolExecutor(1) as other:  # a thread has a connection of its own
            other.submit(study.participants.update, comment="later").result(timeout=5)
            other.submit(connections.close_all)
        return []

    monkeypatch.setattr(people, "left_out", write_meanwhile)
    assert study_evidence(study).fieldwork.comments["comment"].tolist() == [COMMENT]
    assert study.participants.get().comment == "later"


def test_the_console_never_queues_and_never_serves_someone_who_has_withdrawn(
    make_study, console, client, monkeypatch, home
):
    fill(study := make_study(), 2)

    def build(*arguments):
        content = f"{study.result_participants().count()} people".encode()
        withdraw(study.participants.first())
        return content

    monkeypatch.setattr(views, "_build", build)
    with FileLock(home / "report.lock"):
        assert (console("report.html").status_code, console("report.html")["Refresh"]) == (503, "5")
    response = console("report.html")
    assert response.text == "1 people"
    assert response["Content-Security-Policy"].startswith("default-src 'none'")
    assert console("secret_key").status_code == 404
    client.logout()
    assert console("report.html").status_code == 302
