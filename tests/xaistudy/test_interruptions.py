import itertools
import subprocess
import sys

import pytest
from django.db import connection

from study.models import Participant, Rating
from study.privacy import withdraw
from tests.support.servers import ROOT, environment
from tests.support.studies import invited

POINT_COUNT = 24


@pytest.mark.slow
@pytest.mark.parametrize("command", ["load_study", "backup", "restore", "unpack_study"])
def test_an_interrupted_command_leaves_the_data_whole_and_the_withdrawn_erased(command, tmp_path):
    arguments = [sys.executable, "-m", "tests.support.interruptions", tmp_path, command, str(POINT_COUNT)]
    env = environment(tmp_path / "work/home", OPENBLAS_NUM_THREADS="1")
    process = subprocess.run(arguments, env=env, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith(f"{POINT_COUNT} of ")


@pytest.mark.django_db(transaction=True)
def test_a_restore_that_stops_while_it_erases_changes_nothing_on_either_database(make_study, run, tmp_path):
    study = make_study(items=2)
    leaving = invited(study).complete(comment="Bye.").participant
    run("backup", tmp_path / "backup.zip")
    withdraw(leaving)
    invited(study).complete(score=5)
    query_numbers = itertools.count()

    def interrupt_second_deletion(execute, sql, *arguments):
        if sql.startswith('DELETE FROM "study_') and next(query_numbers):
            raise KeyboardInterrupt
        return execute(sql, *arguments)

    with connection.execute_wrapper(interrupt_second_deletion), pytest.raises(KeyboardInterrupt):
        run("restore", tmp_path / "backup.zip", "--replace")
    assert list(Participant.objects.values_list("stage", "comment")) == [("withdrawn", ""), ("finished", "")]
    assert list(Rating.objects.values_list("score", flat=True)) == [5] * 6
