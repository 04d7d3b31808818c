import shutil
import threading
from zipfile import ZipFile

import pytest
from django.contrib.auth import authenticate
from django.core.management import CommandError
from django.db import connection
from django.db.models import Count

from explainer.models import Explanation
from study import privacy
from study.models import Participant, Rating, Study
from study.researchers import add_researcher
from tests.support.servers import wait_until
from tests.support.studies import PROLIFIC, Visitor, from_prolific, invited
from xaistudy.storage.blobs import stored_path

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_backup_taken_while_people_answer_is_consistent_and_brings_back_the_pictures(make_study, run, home, tmp_path):
    study, stop = make_study(), threading.Event()
    waiting = invited(study).reach_trials().choose(1)

    def answer():
        while not stop.is_set():
            invited(study).complete()
        connection.close()

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        wait_until(lambda: Rating.objects.count() > 3)
        run("backup", tmp_path / "backup.zip")
    finally:
        stop.set()
        thread.join()
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0
    run("flush", "--no-input")
    shutil.rmtree(home)

    assert "whoever has withdrawn since is back" in run("restore", tmp_path / "backup.zip")

    people = Participant.objects.annotate(ratings=Count("trials__ratings"))
    assert len(people) > 1
    assert all(person.ratings == 3 * person.answered for person in people)
    assert waiting.client.get(f"{waiting.link}2/explanation.jpg").status_code == 200
    assert waiting.choose(2).step == "trial-3"


@pytest.mark.parametrize("lost", ["nothing", "the database", "the ledger"])
def test_restoring_revives_nobody_who_has_withdrawn_and_no_purged_id(make_study, run, tmp_path, lost):
    study = make_study(head=PROLIFIC)
    run("backup", tmp_path / "empty.zip")
    staying, leaving = from_prolific(study, "stays").complete(), from_prolific(study, "leaves").complete(comment="Bye.")
    run("backup", tmp_path / "both.zip")
    Visitor(f"{leaving.link}withdraw/").send()
    run("close_study", "toy")
    run("purge_ids", "toy")
    if lost == "the database":
        run("flush", "--no-input")
    elif lost == "the ledger":
        shutil.rmtree(privacy.ledger())

    run("restore", tmp_path / "empty.zip", "--replace")  # which knows neither of them
    assert "erased again: 1" in run("restore", tmp_path / "both.zip", "--replace")

    assert (leaving.participant.stage, leaving.participant.comment) == ("withdrawn", "")
    assert (staying.participant.recruitment, Rating.objects.count()) == ({}, 12)


def test_nothing_is_overwritten_unasked_or_from_a_damaged_file(make_study, run, tmp_path):
    study, backup = make_study(), tmp_path / "backup.zip"
    run("backup", backup)
    invited(study).complete()
    content = backup.read_bytes()
    (tmp_path / "cut.zip").write_bytes(content[:-500])
    (tmp_path / "flipped.zip").write_bytes(content[:5000] + b"flipped" + content[5007:])
    with ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("notes.txt", "")
    for arguments, cause in [
        (["backup", backup], "exists already"),
        (["restore", backup], r"holds toy \(open, 4 answered trials.*--replace"),
        (["restore", tmp_path / "cut.zip", "--replace"], "is damaged"),
        (["restore", tmp_path / "flipped.zip", "--replace"], "is damaged"),
        (["restore", tmp_path / "other.zip", "--replace"], "not made by"),
    ]:
        with pytest.raises(CommandError, match=cause):
            run(*arguments)
    assert (Study.objects.count(), Rating.objects.count(), backup.read_bytes()) == (1, 12, content)


def test_restoring_says_what_it_undoes_and_brings_back_no_old_password(make_study, run, tmp_path):
    study, old = make_study(), add_researcher("ada")
    run("backup", tmp_path / "backup.zip")
    invited(study).complete()
    run("close_study", "toy")
    new = add_researcher("ada")

    said = run("restore", tmp_path / "backup.zip", "--replace")

    assert "toy: open, 0 answered trials, 0 exclusions (it was closed, 4 answered trials, 0 exclusions)" in said
    assert [bool(authenticate(username="ada", password=each)) for each in (old, new)] == [False, True]


def test_restoring_waits_until_the_server_is_stopped(make_study, run, serve, tmp_path):
    make_study()
    run("backup", tmp_path / "backup.zip")
    running = serve(workers=1)
    with pytest.raises(CommandError, match="the server is running"):
        run("restore", tmp_path / "backup.zip", "--replace")
    running.kill()
    assert "Restored" in run("restore", tmp_path / "backup.zip", "--replace")


def test_a_backup_that_lacks_pictures_fails_but_keeps_the_ratings(make_study, run, tmp_path):
    invited(make_study()).complete()
    stored_path(Explanation.objects.first().overlay).unlink()
    with pytest.raises(CommandError, match="has all the ratings, but not 1 of the photos and explanations"):
        run("backup", tmp_path / "backup.zip")
    run("flush", "--no-input")
    run("restore", tmp_path / "backup.zip")
    assert Rating.objects.count() == 12
