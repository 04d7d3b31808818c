"""Data folders that earlier releases wrote. The commands run in processes of their own, always on SQLite."""

import asyncio
import csv
import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from explainer.images import read_image
from explainer.regions.base import Regions
from explainer.result import Result
from tests.support.crowd import Person
from tests.support.servers import ROOT, Postgres, Server, environment, xaistudy

RELEASES = sorted((ROOT / "tests/data/stored").glob("*.zip"))
STORED_0_1_2 = ROOT / "tests/data/stored/0.1.2"
HASHES_0_1_2 = json.loads((STORED_0_1_2 / "protocol-hashes.json").read_text())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


async def finish(person):
    await person.go()
    assert person.step == "trial-3"
    assert (await person.connection.request(f"{person.path}3/explanation.jpg")).body.startswith(b"\xff\xd8")
    while person.step:
        await person.go(dict.fromkeys(person.choices, 1))
    assert "Thank you" in person.html


@pytest.mark.slow
@pytest.mark.parametrize("backup", RELEASES, ids=lambda path: path.stem)
def test_a_study_stored_by_a_release_opens_whole_and_goes_on(backup, home, tmp_path):
    with ZipFile(backup) as archive, closing(sqlite3.connect(archive.extract("database.sqlite", tmp_path))) as old:
        (frozen,) = old.execute("SELECT protocol_hash FROM study_study").fetchone()
        (token,) = old.execute("SELECT token FROM study_participant WHERE stage = 'trials'").fetchone()
        explanations = old.execute("SELECT answer, record, photo, regions FROM explainer_explanation").fetchall()
    env = environment(home)

    xaistudy(env, "restore", backup)

    xaistudy(env, "export_protocol", "kept", "--out", tmp_path)
    assert hashlib.sha256((tmp_path / "protocol.json").read_bytes()).hexdigest() == frozen
    xaistudy(env, "export_report", "kept", "--out", tmp_path / "report")
    then, now = rows(backup.with_name(f"{backup.stem}-ratings.csv")), rows(tmp_path / "report/ratings.csv")
    assert [{column: row[column] for column in then[0]} for row in now] == then
    assert len(explanations) == 10
    for answer, *digests in explanations:
        record, photo, regions = ((home / "files" / digest).read_bytes() for digest in digests)
        result = Result.from_record(json.loads(record), read_image(photo), Regions.from_npz(regions))
        assert (result.answer, result.values.sum()) == (answer, pytest.approx(1 - result.baseline))
    with Server(home) as server:
        asyncio.run(finish(Person(server.port, f"/p/{token}/")))


def assert_study_of_0_1_2_is_whole(env, output_directory):
    assert "are intact" in xaistudy(env, "verify")
    xaistudy(env, "export_protocol", "kept", "--out", output_directory)
    assert hashlib.sha256((output_directory / "protocol.json").read_bytes()).hexdigest() == HASHES_0_1_2["kept"]
    assert "found it blurred" not in (output_directory / "preregistration.html").read_text(encoding="utf-8")
    (output_directory / "ratings.csv").write_text(xaistudy(env, "export_report", "kept", "--print=ratings.csv"))
    expected, actual = rows(STORED_0_1_2 / "ratings.csv"), rows(output_directory / "ratings.csv")
    columns = ["participant", "item", "condition", "criterion", "score", "trial", "answer", "similarity"]
    assert [[row[name] for name in columns] for row in actual] == [[row[name] for name in columns] for row in expected]


@pytest.mark.parametrize("name", ["data-directory", "backup-sqlite", "archive-with-participants"])
def test_what_0_1_2_stored_opens_whole_with_its_protocol_hash(name, home, tmp_path):
    path, env = STORED_0_1_2 / f"{name}.zip", environment(home)
    if name == "data-directory":
        shutil.unpack_archive(path, home)
    else:
        xaistudy(env, *(["restore", path] if name == "backup-sqlite" else ["unpack_study", path, "--allow-code"]))
    assert_study_of_0_1_2_is_whole(env, tmp_path)


def test_archives_of_0_1_2_keep_their_hashes_and_its_typed_reasons_do_not_travel_on(db, run, tmp_path):
    for name in "archive", "archive-with-participants":
        run("unpack_study", STORED_0_1_2 / f"{name}.zip", "--allow-code")
    assert "will open with another hash" in run("pack_study", "kept", "--out", tmp_path / "kept.zip")
    with ZipFile(tmp_path / "kept.zip") as archive:
        assert not [name for name in archive.namelist() if b"blurred" in archive.read(name)]
    assert HASHES_0_1_2["undropped"] in run("open_study", "undropped")


@pytest.mark.slow
def test_a_postgresql_backup_of_0_1_2_restores_and_a_new_one_needs_no_client_program(home, tmp_path):
    with Postgres() as server:
        env = environment(home, server.url)
        xaistudy(env, "restore", STORED_0_1_2 / "backup-postgresql.zip")
        assert_study_of_0_1_2_is_whole(env, tmp_path)
        env["PATH"] = ""
        xaistudy(env, "backup", tmp_path / "backup.zip")
        xaistudy(env, "restore", tmp_path / "backup.zip", "--replace")
        assert_study_of_0_1_2_is_whole(env, tmp_path)
        assert "/p/" in xaistudy(env, "invite", "kept", "--count=1")  # the sequences continue
