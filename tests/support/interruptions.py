"""Interrupt a command at random I/O operations, and check the data directory after each.

python -m tests.support.interruptions DIRECTORY COMMAND POINT_COUNT

XAISTUDY_HOME must be DIRECTORY/work/home. Every step runs in a forked process, so that Django starts only once.
"""

import io
import os
import random
import shutil
import signal
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path

import django
import numpy as np
from django.core.management import call_command
from django.db import connection
from PIL import Image

ROOT, COMMAND, POINT_COUNT = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
WORK, HOME, TEMPLATE = ROOT / "work", ROOT / "work/home", ROOT / "template"
SECRET = "words of the withdrawn participant"
RATINGS_PER_PARTICIPANT = 6
ARGUMENTS = {
    "load_study": [ROOT / "toy.toml"],
    "backup": [WORK / "new.zip"],
    "restore": [ROOT / "backup.zip", "--replace"],
    "unpack_study": [ROOT / "archive.zip"],
}


def run_command(*arguments):
    call_command(*map(str, arguments), stdout=io.StringIO())


def run_in_child(function, *arguments):
    """Return the exit code: 0, 130 after KeyboardInterrupt, or minus the number of the fatal signal."""
    if not (pid := os.fork()):
        code = 0
        try:
            function(*arguments)
        except KeyboardInterrupt:
            code = 130
        except BaseException:
            traceback.print_exc()
            code = 1
        connection.close()
        os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def create_template():
    """The backup and the archive have two participants. One has withdrawn since, and a third has taken part."""
    from study.models import Study
    from study.privacy import withdraw
    from tests.support.studies import invited

    text = 'consent = "Yes?"\nconditions.a.attributions = "."\nconditions.b = {attributions = ".", crop = 0.5}\n'
    for name, colour in ("x", "red"), ("y", "blue"):
        Image.new("RGB", (32, 32), colour).save(ROOT / f"{name}.png")
        np.save(ROOT / f"{name}.npy", np.eye(2))
        text += f'[[items]]\nimage = "{name}.png"\nanswer = "{colour}"\n'
    (ROOT / "toy.toml").write_text(text)
    if COMMAND == "load_study":
        return
    run_command("load_study", ROOT / "toy.toml")
    run_command("open_study", "toy")
    study = Study.objects.get()
    invited(study).complete()
    leaving = invited(study).complete(comment=SECRET).participant
    run_command("backup", ROOT / "backup.zip")
    run_command("pack_study", "toy", "--with-participants", "--out", ROOT / "archive.zip")
    withdraw(leaving)
    invited(study).complete()
    if COMMAND == "unpack_study":  # only the ledger survives
        connection.close()
        (HOME / "db.sqlite3").unlink()
        shutil.rmtree(HOME / "files")
        run_command("load_study", ROOT / "toy.toml", "--name", "other")


def run_until(interruption_index, signal_number):
    """Run COMMAND, and send the signal before its query or file operation of that index."""
    count = 0

    def count_operation():
        nonlocal count
        count += 1
        if count - 1 == interruption_index:
            signal.raise_signal(signal_number)

    def on_query(execute, *arguments):
        count_operation()
        return execute(*arguments)

    sys.addaudithook(lambda event, arguments: str(WORK) in str(arguments[:1]) and count_operation())
    with connection.execute_wrapper(on_query):
        run_command(COMMAND, *ARGUMENTS[COMMAND])
    (ROOT / "operation_count").write_text(str(count))


def query_directly(sql):
    """Read without `open_store`, which repairs. The result is empty if the table does not exist yet."""
    if not (HOME / "db.sqlite3").exists():
        return []
    with closing(sqlite3.connect(HOME / "db.sqlite3")) as database:
        initialized = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'study_study'").fetchone()
        return database.execute(sql).fetchall() if initialized else []


def check_and_resume():
    from study.models import Rating, Study

    rating_counts = {"load_study": (0, 0), "backup": (2, 2), "restore": (2, 1), "unpack_study": (0, 1)}[COMMAND]
    before, after = (RATINGS_PER_PARTICIPANT * count for count in rating_counts)
    assert len(query_directly("SELECT id FROM study_rating")) in (before, after)
    assert (SECRET,) not in query_directly("SELECT comment FROM study_participant")
    if query_directly("SELECT id FROM study_study"):
        run_command("verify")
    finished = {"backup": (WORK / "new.zip").exists(), "unpack_study": query_directly("SELECT id FROM study_rating")}
    if not finished.get(COMMAND):
        run_command(COMMAND, *ARGUMENTS[COMMAND])
    if COMMAND == "backup":
        shutil.rmtree(HOME / "files")
        run_command("restore", WORK / "new.zip", "--replace")
    run_command("verify")
    assert (Study.objects.get(name="toy").stimuli.count(), Rating.objects.count()) == (4, after)
    connection.close()
    assert not [path for path in WORK.rglob(".*") if path.is_dir()]
    assert not [path for path in WORK.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def reset_work_directory():
    shutil.rmtree(WORK)
    shutil.copytree(TEMPLATE, WORK)


def main():
    django.setup()
    WORK.mkdir()
    assert run_in_child(create_template) == 0
    shutil.copytree(WORK, TEMPLATE)
    assert run_in_child(run_until, None, None) == 0
    operation_count = int((ROOT / "operation_count").read_text())
    indices = random.Random(COMMAND).sample(range(operation_count), min(POINT_COUNT, operation_count))
    for number, index in enumerate(indices):
        signal_number, expected_code = [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)][number % 2]
        reset_work_directory()
        assert run_in_child(run_until, index, signal_number) == expected_code, (index, signal_number)
        assert run_in_child(check_and_resume) == 0, (index, signal_number)
    print(f"{len(indices)} of {operation_count} operations")


if __name__ == "__main__":
    main()
