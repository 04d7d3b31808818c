"""Missing and damaged stored files: finding them, never spreading them, and repairing them."""

import shutil
from zipfile import ZipFile

import numpy as np
import pytest
from django.core.management import CommandError

from explainer.models import Explanation, Item
from study.models import Rating, Study
from tests.support.studies import CONDITIONS, invited, write_study_file
from xaistudy.storage.blobs import stored_path


def truncate(digest):
    stored_path(digest).write_bytes(stored_path(digest).read_bytes()[:-50])


def delete(digest):
    stored_path(digest).unlink()


def read_store(home):
    return {path.name: path.read_bytes() for path in (home / "files").iterdir()}


@pytest.mark.parametrize("damage", [truncate, delete])
def test_a_damaged_picture_is_reported_everywhere_and_loading_draws_it_again(
    make_study, run, client, home, tmp_path, damage
):
    study = make_study(opened=False)
    run("pilot_study", "toy")
    visitor, before = invited(study, pilot=True).reach_trials(), read_store(home)
    assert "are intact" in run("verify")
    damage(visitor.participant.trials.first().stimuli.get().explanation.overlay)
    assert client.get("/health/").status_code == client.get(f"{visitor.link}1/explanation.jpg").status_code == 503
    for command in ["verify"], ["open_study", "toy"], ["pack_study", "toy", "--out", tmp_path / "toy.zip"]:
        with pytest.raises(CommandError, match="xaistudy verify"):
            run(*command)
    assert "repaired 1 missing or damaged" in run("load_study", tmp_path / "toy.toml")
    assert read_store(home) == before
    assert client.get("/health/").status_code == 200


def test_loading_and_generating_rebuild_a_lost_store_of_an_open_study_byte_for_byte(make_study, run, home, tmp_path):
    for number in range(4):
        np.save(tmp_path / f"i{number:02}.npy", np.eye(3))
    path = write_study_file(
        tmp_path, head="compares_models = true", conditions=f'{CONDITIONS}[conditions.cam]\nattributions = "."'
    )
    path.write_text(path.read_text().replace("references =", 'answer = "a square"\nreferences ='))
    for command in (
        ("load_study", path),
        ("generate_explanations", "toy"),
        ("open_study", "toy"),
        ("pause_study", "toy"),
    ):
        run(*command)
    before, rows = read_store(home), list(Explanation.objects.values())
    shutil.rmtree(home / "files")
    with pytest.raises(CommandError, match="pictures are missing"):
        run("open_study", "toy")
    with pytest.raises(CommandError, match="run `xaistudy generate_explanations toy`"):
        run("load_study", path)
    run("generate_explanations", "toy")
    assert (read_store(home), list(Explanation.objects.values())) == (before, rows)


def test_a_damaged_photo_is_never_explained_and_stops_no_other(db, run, tmp_path, toy_models):
    run("load_study", write_study_file(tmp_path))
    truncate(Item.objects.first().image_hash)
    with pytest.raises(CommandError, match=r"2 of 8 explanations failed.*does not match its SHA-256"):
        run("generate_explanations", "toy")
    run("load_study", tmp_path / "toy.toml")
    assert "All 8" in run("generate_explanations", "toy")


@pytest.mark.django_db(transaction=True)
def test_a_damaged_copy_enters_no_backup_and_replaces_no_intact_file(make_study, run, home, tmp_path):
    study = make_study()
    run("backup", good := tmp_path / "good.zip")
    invited(study).complete()
    before, digest = read_store(home), Explanation.objects.first().overlay
    truncate(digest)
    with pytest.raises(CommandError, match="has all the ratings, but not 1"):
        run("backup", tmp_path / "partial.zip")
    assert "missing or damaged in the backup: 1" in run("restore", tmp_path / "partial.zip", "--replace")
    run("export_report", "toy", "--out", tmp_path / "report")
    assert "image/jpeg" not in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert "are intact" in run("verify", "--repair-from", good)
    assert (read_store(home), Rating.objects.count()) == (before, 12)

    with ZipFile(good) as source, ZipFile(tmp_path / "bad.zip", "w") as target:  # as release 0.1.2 could write it
        for name in source.namelist():
            target.writestr(name, source.read(name)[:500] if name.endswith(digest) else source.read(name))
    run("restore", tmp_path / "bad.zip", "--replace")
    assert read_store(home) == before


def test_verify_finds_stimuli_that_differ_from_the_frozen_protocol(make_study, run):
    make_study()
    Explanation.objects.update(answer="edited")
    with pytest.raises(CommandError, match="problems in the database: 1"):
        run("verify")
    assert Study.objects.get().frozen_protocol.document.count("edited") == 0
