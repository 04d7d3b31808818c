import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connections
from PIL import ExifTags, Image

from explainer.images import read_image
from explainer.models import Dataset, Explanation
from study import archive_format
from study.exclusions import exclude_item, exclude_participant
from study.lifecycle import invite
from study.models import LoginAttempt, Participant, Study
from study.preregistration import protocol_document
from tests.support.studies import OPEN_LINK, PROLIFIC, Visitor, from_prolific, write_study_file
from xaistudy.storage.blobs import read_file, store_file, stored_path

GRIDS = '[conditions.a]\nregions = "superpixel"\nrows = 1\n[conditions.b]\nregions = "superpixel"\ncolumns = 1\n'
KEPT = Path(__file__).parents[1] / "data" / "archives" / "version-1.zip"
"""Packed with its participant, whose answers are simulated. Every later release must load it."""


@pytest.fixture
def move(db, settings, tmp_path):
    """Go to another machine: an empty database, and a data folder that does not exist yet."""

    def move():
        for model in [*reversed(archive_format.TABLES.values())]:
            model.objects.all().delete()
        Dataset.objects.all().delete()
        settings.XAISTUDY_HOME = tmp_path / "elsewhere"
        settings.SECRET_KEY_FILE = settings.XAISTUDY_HOME / "secret_key"

    return move


def contents(study):
    """Every explanation's row, with the bytes of its files."""
    return [
        (each.entry.label, each.condition.name, each.group, row.answer, row.diagnostics, row.finished_at, files)
        for each in study.stimuli.order_by("entry__position", "condition__position")
        for row in [each.explanation]
        for files in [[stored_path(getattr(row, name)).read_bytes() for name in row.FILES if getattr(row, name)]]
    ]


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_study_arrives_byte_for_byte_and_needs_no_model_there(make_study, run, move, tmp_path, monkeypatch):
    study = make_study(opened=False, items=5, conditions=GRIDS)
    exclude_item(study, study.dataset.entries.first(), "blurred")
    run("open_study", "toy")
    visitor = invite(study, 1)[0]
    Visitor(visitor.path).complete(comment="my name is Ann")
    study.refresh_from_db()
    before = (
        contents(study),
        protocol_document(study),
        study.protocol_hash,
        sorted(study.dataset.similarities().values()),
    )
    run("pack_study", "toy", "--out", tmp_path / "toy.zip")
    packed = b"".join(members(tmp_path / "toy.zip").values())
    assert not any(secret.encode() in packed for secret in (visitor.token, study.token, "my name is Ann"))

    move()
    monkeypatch.setattr("explainer.datasets.check_recipe", lambda *arguments: pytest.fail("a model was looked up"))
    assert "Unpacked toy (draft): 5 items, 2 conditions, 0 participants" in run("unpack_study", tmp_path / "toy.zip")
    run("open_study", "toy")
    moved = Study.objects.get()
    similarities = sorted(moved.dataset.similarities().values())
    assert (contents(moved), protocol_document(moved), moved.protocol_hash, similarities) == before
    run("pack_study", "toy", "--out", tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == (tmp_path / "toy.zip").read_bytes()


def test_participants_move_when_asked_and_can_go_on(make_study, run, move, tmp_path):
    study = make_study(conditions=GRIDS)
    done, halfway = invite(study, 2)
    Visitor(done.path).complete(score=4, comment="fine")
    Visitor(halfway.path).reach_trials().choose(1)
    exclude_participant(done, "asleep")
    assert "keep it private" in run("pack_study", "toy", "--out", tmp_path / "toy.zip", "--with-participants")
    with pytest.raises(CommandError, match="participants are here already, in toy"):
        run("unpack_study", tmp_path / "toy.zip", "--name", "copy")
    columns = ("trial__participant__number", "trial__entry__label", "trial__stimuli__condition__name", "score")
    ratings = sorted(study.result_ratings(with_excluded=True).values_list(*columns, "trial__submitted_at"))

    move()
    assert "(open)" in run("unpack_study", tmp_path / "toy.zip")
    study = Study.objects.get()
    assert sorted(study.result_ratings(with_excluded=True).values_list(*columns, "trial__submitted_at")) == ratings
    assert (len(ratings), study.result_ratings().count(), Participant.objects.first().comment) == (15, 3, "fine")
    run("pack_study", "toy", "--out", tmp_path / "again.zip", "--with-participants")
    assert (tmp_path / "again.zip").read_bytes() == (tmp_path / "toy.zip").read_bytes()
    visitor = Visitor(halfway.path)
    assert visitor.step == "trial-2"
    visitor.choose(2)
    assert study.result_ratings().count() == 6


def test_no_study_and_no_archive_is_overwritten(make_study, run, tmp_path):
    study = make_study(conditions=GRIDS)
    run("pack_study", "toy", "--out", path := tmp_path / "toy.zip")
    packed = contents(study)
    with pytest.raises(CommandError, match="exists already"):
        run("pack_study", "toy", "--out", path)
    with pytest.raises(CommandError, match="never overwritten; use --name toy-2"):
        run("unpack_study", path)

    # Another machine can compute other pixels from the same recipe. Each study keeps its own.
    Explanation.objects.filter(pk=Explanation.objects.first().pk).update(overlay=store_file(b"other pixels"))
    ours = contents(study)
    run("unpack_study", path, "--name", "toy-2")
    assert (contents(study), contents(Study.objects.get(name="toy-2"))) == (ours, packed)
    assert (ours != packed, Explanation.objects.count()) == (True, 9)
    run("load_study", write_study_file(tmp_path, conditions=GRIDS, head='title = "New"'), "--name", "toy-2")
    assert contents(Study.objects.get(name="toy-2")) == packed


def test_a_study_can_travel_to_where_it_is_computed(run, move, tmp_path, toy_models):
    run("load_study", write_study_file(tmp_path, conditions=GRIDS))
    assert "8 of its explanations are still to compute" in run("pack_study", "toy", "--out", tmp_path / "toy.zip")
    move()
    run("unpack_study", tmp_path / "toy.zip")
    run("generate_explanations", "toy")
    assert "toy is open" in run("open_study", "toy")


@pytest.mark.parametrize("setting", ['model = "canary:answer"', "remote_code = true"])
def test_a_recipe_that_runs_code_needs_the_flag(run, move, tmp_path, toy_models, setting):
    (tmp_path / "canary.py").write_text("raise SystemExit('imported')")
    run("load_study", write_study_file(tmp_path, conditions=GRIDS + setting))
    assert "unpack_study toy.zip --allow-code" in run("pack_study", "toy", "--out", tmp_path / "toy.zip")
    move()
    with pytest.raises(CommandError, match=r"would run .*--allow-code"):
        run("unpack_study", tmp_path / "toy.zip")
    assert not (tmp_path / "elsewhere").exists()
    assert "Unpacked toy" in run("unpack_study", tmp_path / "toy.zip", "--allow-code")


def test_an_archive_of_version_1_loads_whole(db, run):
    run("unpack_study", KEPT)
    study = Study.objects.get()
    assert (study.status, study.simulated, study.stimuli.count(), study.result_ratings().count()) == (
        "open",
        True,
        4,
        6,
    )


@pytest.mark.django_db(transaction=True)
def test_people_can_answer_while_their_study_is_packed(make_study, run, monkeypatch, tmp_path):
    study = make_study()

    def write_meanwhile(digest):
        with ThreadPoolExecutor(1) as other:  # a thread has a connection of its own
            other.submit(Study.objects.update, status="paused").result(timeout=5)
            other.submit(connections.close_all)
        return read_file(digest)

    monkeypatch.setattr("study.archive_sanitizing.read_file", write_meanwhile)
    run("pack_study", study.name, "--out", tmp_path / "toy.zip")
    assert Study.objects.get().status == "paused"


def test_every_table_of_a_study_is_packed():
    stored = {model for app in ("explainer", "study") for model in apps.get_app_config(app).get_models()}
    assert stored - set(archive_format.TABLES.values()) == {Dataset, LoginAttempt}


def first_file(files):
    return next(name for name in files if name.startswith("files/"))


def with_row(member, **values):
    def change(files):
        first, *rest = [files[member]] if member == "manifest.json" else files[member].splitlines()
        files[member] = b"\n".join([json.dumps(json.loads(first) | values).encode(), *rest])

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda files: files.update({"../outside.txt": b"x"}), "holds '../outside.txt', which is no part of a study"),
        (lambda files: files.update({"files/../../outside.txt": b"x"}), "no part of a study"),
        (lambda files: files.update({first_file(files): b"x"}), "is not the file that was packed"),
        (lambda files: files.pop(first_file(files)), "is incomplete"),
        (lambda files: files.pop("manifest.json"), "lacks manifest.json"),
        (lambda files: files.update({"tables/ratings.jsonl": b""}), "ratings.jsonl, line 1: is damaged"),
        (lambda files: files.update({"tables/items.jsonl": b" " * 2 * 10**6}), "more than 1 MB"),
        (with_row("manifest.json", version=3), "version 3 of the format, and this xaistudy reads up to 2"),
        (with_row("manifest.json", name="../x"), "cannot be a name"),
        (with_row("manifest.json", rows={"ratings": 10**7}), "more than 5,000,000 rows"),
        (with_row("tables/explanations.jsonl", overlay="../secret_key"), "'../secret_key' is not the SHA-256"),
        (with_row("tables/explanations.jsonl", answer="another"), "not those that it was opened with"),
        (with_row("tables/stimuli.jsonl", explanation=99), "line 1: explanation cannot be 99"),
        (with_row("tables/stimuli.jsonl", explanation=4), "do not fit its protocol"),
        (with_row("tables/ratings.jsonl", score=0), "tables do not make a study"),
        (with_row("tables/ratings.jsonl", weight=2), "unknown column 'weight'"),
        (with_row("tables/recipes.jsonl", settings={"model": "os:getcwd"}), "would run the function os:getcwd"),
    ],
)
def test_an_altered_archive_is_refused_and_leaves_nothing(db, run, tmp_path, change, cause):
    change(files := members(KEPT))
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with pytest.raises(CommandError, match=f"bad.zip: .*{cause}"):
        run("unpack_study", tmp_path / "bad.zip")
    assert {path.name for path in tmp_path.rglob("*") if not path.name.startswith(".host-")} <= {
        "bad.zip",
        "home",
        ".gitignore",
        "secret_key",
    }
    assert not any(model.objects.exists() for model in [Dataset, *archive_format.TABLES.values()])


def test_a_copy_that_broke_off_is_refused(db, run, tmp_path):
    (tmp_path / "cut.zip").write_bytes(KEPT.read_bytes()[:5000])
    with pytest.raises(CommandError, match=r"cut\.zip: .*damaged on its way"):
        run("unpack_study", tmp_path / "cut.zip")


@pytest.mark.parametrize("computed", [True, False])
def test_an_archive_has_no_position_path_or_code_and_the_study_keeps_its_hash(
    db, run, move, tmp_path, toy_encoder, monkeypatch, computed
):
    (source := tmp_path / "home-of-ann").mkdir()
    (source / "model.py").write_text("from tests.support.toy import name_the_square")
    monkeypatch.setattr("explainer.checks.locate", lambda name: None)
    head = f'compares_models = true\n{OPEN_LINK.format(5)}{PROLIFIC}[explanations]\nmodel = "model.py:name_the_square"'
    path = write_study_file(
        source, items=3, head=head, conditions=f"{GRIDS}[conditions.c]\nattributions = '{source}/maps'"
    )
    path.write_text(path.read_text().replace("references =", 'answer = "a square"\nreferences ='))
    (source / "maps").mkdir()
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "Elm Street"}
    for photo in source.glob("*.png"):
        read_image(photo).save(photo, exif=exif.tobytes())
        np.save(source / "maps" / photo.stem, np.eye(3))
    run("load_study", path)
    if computed:
        run("generate_explanations", "toy")
    run("pack_study", "toy", "--out", tmp_path / "toy.zip")
    run("generate_explanations", "toy")
    run("open_study", "toy")
    expected_hash = Study.objects.get().protocol_hash
    packed = b"".join(members(tmp_path / "toy.zip").values())
    assert [secret for secret in (b"Elm Street", b"home-of-ann", b"NOCONSENT") if secret in packed] == []

    move()
    assert "set_completion_codes toy" in run("unpack_study", tmp_path / "toy.zip", "--allow-code")
    monkeypatch.chdir(source)
    run("generate_explanations", "toy")
    assert expected_hash in run("open_study", "toy")
    assert "not started yet" in Visitor(f"/join/{Study.objects.get().token}/?PROLIFIC_PID=5f00aa").html
    run("set_completion_codes", "toy", "--finished=NEW", "--no-consent=N", "--screened-out=S")
    assert ">NEW<" in from_prolific(Study.objects.get()).complete().html
    assert "are intact" in run("verify")
    assert "still matches the file" in run("load_study", path)


def test_two_models_of_one_name_cannot_travel_uncomputed(db, run, tmp_path, toy_models):
    for directory in "first/final", "second/final":
        (tmp_path / directory).mkdir(parents=True)
    run(
        "load_study",
        write_study_file(
            tmp_path, conditions='conditions.a.model = "first/final"\nconditions.b.model = "second/final"'
        ),
    )
    with pytest.raises(CommandError, match=r"would both become \./final"):
        run("pack_study", "toy", "--out", tmp_path / "toy.zip")


@pytest.mark.django_db(transaction=True)
def test_unpacking_revives_nobody_whose_withdrawal_the_data_directory_knows(make_study, run, move, home, tmp_path):
    study = make_study(conditions=GRIDS, head=PROLIFIC)
    leaving, staying = (from_prolific(study, name).complete(comment="Hello.") for name in ("leaves", "stays"))
    run("pack_study", "toy", "--out", tmp_path / "toy.zip", "--with-participants")
    Visitor(f"{leaving.link}withdraw/").send()
    move()
    shutil.copytree(home / "erased", tmp_path / "elsewhere/erased")
    run("unpack_study", tmp_path / "toy.zip")
    assert list(Participant.objects.values_list("stage", "comment")) == [("withdrawn", ""), ("finished", "Hello.")]
    assert "DONE" in Visitor(staying.link).html
