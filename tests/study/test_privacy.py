import csv
import subprocess
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connection

from study import exclusions
from study.exclusions import exclude_participant, lift
from study.models import Participant
from tests.support.studies import EVERYTHING, PROLIFIC, Visitor, from_prolific, invited


def stored(home):
    """Every row, and with SQLite every byte of the files, free pages and the write-ahead log included."""
    rows = str([list(model.objects.values()) for model in apps.get_models()]).encode()
    files = [path for path in home.rglob("*") if path.is_file()]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        files += [database, Path(f"{database}-wal")]
    # Closing a file would drop this process's locks on it, so another process reads them.
    return rows + subprocess.check_output(["cat", *files])


@pytest.mark.django_db(transaction=True)
def test_withdrawing_erases_a_person_from_the_disk_and_from_the_next_report(make_study, home, run, tmp_path):
    study = make_study(head=EVERYTHING)
    other = invited(study).complete()
    visitor = from_prolific(study, "pid5ecret").complete(comment="my own words", **{"q-extra.comment": "a remark"})
    exclusions.exclude_participant(visitor.participant, "is my cousin")
    traces = [b"pid5ecret", b"my own words", b"a remark", b"is my cousin"]
    assert all(trace in stored(home) for trace in traces)

    leaving = Visitor(f"{visitor.link}withdraw/")
    assert visitor.participant.stage == "finished"  # opening the page erases nothing
    leaving.send()

    assert not any(trace in stored(home) for trace in traces)
    left = visitor.participant
    assert (left.demographics, left.consented_at, left.group, left.trials.count()) == ({}, None, None, 0)
    assert "You have withdrawn" in from_prolific(study, "pid5ecret").html
    run("export_report", "toy", "--out", tmp_path / "report")
    with (tmp_path / "report/ratings.csv").open(encoding="utf-8-sig") as file:
        assert {row["participant"] for row in csv.DictReader(file)} == {str(other.participant)}


def test_a_page_left_open_cannot_store_anything_after_a_withdrawal(visitor):
    visitor.reach_trials()
    Visitor(f"{visitor.link}withdraw/").send()
    assert "You have withdrawn" in visitor.choose(1).html
    assert not visitor.participant.trials.exists()


@pytest.mark.django_db(transaction=True)
def test_purging_erases_recruitment_ids_and_keeps_the_ratings(make_study, home, run):
    study = make_study(head=PROLIFIC)
    participant = from_prolific(study, "pid2purge").complete(comment="My id: PID2PURGE.").participant
    identity = participant.identity
    lift(exclude_participant(participant, "pid2purge wrote to us from ?id%3Dpid2purge"))
    with pytest.raises(CommandError, match="close_study"):
        run("purge_ids", "toy")
    run("close_study", "toy")
    assert "of 1 participants" in run("purge_ids", "toy")
    assert not any(trace in stored(home) for trace in [b"pid2purge", b"PID2PURGE", identity.encode()])
    assert (study.result_ratings().count(), study.participants.get().comment) == (12, "My id: [id].")
    with pytest.raises(CommandError, match="twice"):
        run("open_study", "toy")


def test_no_address_or_browser_is_stored(visitor, home):
    visitor.client.defaults |= {
        "REMOTE_ADDR": "192.0.2.7",
        "HTTP_X_FORWARDED_FOR": "192.0.2.8",
        "HTTP_USER_AGENT": "Tell",
    }
    visitor.complete()
    assert Participant.objects.finished().exists()
    assert not any(trace in stored(home) for trace in [b"192.0.2.", b"'Tell"])
