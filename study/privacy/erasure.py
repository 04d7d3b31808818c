"""Erasing what was stored about people, and keeping it erased when a backup is restored."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Q
from django.utils import timezone

from study.models import Exclusion, Participant, Study, Trial
from study.preregistration import freeze_protocol, protocol_document
from study.privacy.redaction import REPLACEMENT, compile_id_pattern
from xaistudy.errors import UserError
from xaistudy.storage.atomic import remove_stale_scratch_directories

KEPT_ON_WITHDRAWAL = ["id", "study_id", "number", "token", "kind", "source", "identity"]
"""Enough to count the withdrawal, and to recognise someone who would enrol a second time."""
JOURNAL_PATIENCE = 5
"""In seconds."""


def withdraw(participant: Participant) -> None:
    """Erase everything that they gave. Reports are built afresh each time, so none is left to erase."""
    # Redaction writes other participants' rows, so the study's lock keeps two withdrawals from deadlocking.
    with transaction.atomic():
        study = participant.study.lock()
        row = Participant.objects.select_for_update().filter(pk=participant.pk)
        if kept := row.values(*KEPT_ON_WITHDRAWAL).first():
            id_pattern = compile_id_pattern(row.values_list("recruitment", flat=True), any_prolific_id=False)
            Participant(**kept, stage=Participant.Stage.WITHDRAWN).save()
            participant.trials.all().delete()
            participant.exclusions.all().delete()
            _redact_ids(study, id_pattern)
        transaction.on_commit(lambda: _after_erasing(participant.token))


def purge_recruitment_ids(study: Study) -> int:
    """Erase the link between ratings and Prolific accounts or browsers. Return how many people had one."""
    with transaction.atomic():
        study = study.lock()
        if study.status != Study.Status.CLOSED:
            raise UserError(
                f"{study.name} needs its recruitment ids to keep people from taking part twice; "
                f"run `xaistudy close_study {study.name}` first"
            )
        study.purged_at = study.purged_at or timezone.now()
        study.save()
        transaction.on_commit(lambda: _after_erasing(study.token))
        recruitments = study.participants.values_list("recruitment", flat=True)
        _redact_ids(study, compile_id_pattern(recruitments, any_prolific_id=True))
        return study.participants.exclude(identity="").update(identity="", recruitment={})


def _redact_ids(study: Study, id_pattern: re.Pattern[str] | None) -> None:
    """Redact the study's comments and reasons. Its frozen protocol is preregistered, and never changes."""
    if not id_pattern:
        return
    # Simulated copies made by releases up to 0.1.2 have the original's reasons, also in their protocols.
    for rows, column in (
        (Exclusion.objects.filter(Q(study=study) | Q(study__simulated=True)), "reason"),
        (study.participants.all(), "comment"),
        (Trial.objects.filter(participant__study=study), "comment"),
    ):
        for pk, text in rows.exclude(**{column: ""}).values_list("pk", column):
            if (redacted := id_pattern.sub(REPLACEMENT, text)) != text:
                rows.filter(pk=pk).update(**{column: redacted})
    for copy in Study.objects.filter(simulated=True, name=f"{study.name}-simulated").exclude(opened_at=None):
        if id_pattern.search(protocol_document(copy).decode()):
            freeze_protocol(copy)
            copy.save()


def ledger() -> Path:
    """An empty file for each erasure, named by the participant's or study's token. It outlives the database."""
    home: Path = settings.XAISTUDY_HOME
    return home / "erased"


def note_erased(tokens: Iterable[str]) -> None:
    ledger().mkdir(mode=0o700, exist_ok=True)
    for token in tokens:
        (ledger() / token).touch()


def erased_tokens() -> list[str]:
    """According to the database."""
    withdrawn = Participant.objects.filter(stage=Participant.Stage.WITHDRAWN).values_list("token", flat=True)
    return [*withdrawn, *Study.objects.exclude(purged_at=None).values_list("token", flat=True)]


def erase_again() -> int:
    """Repeat the ledger's erasures in a database that is older than they are. Return how many people that took."""
    tokens = [path.name for path in ledger().glob("*")]
    revived = list(Participant.objects.filter(token__in=tokens).exclude(stage=Participant.Stage.WITHDRAWN))
    for participant in revived:
        withdraw(participant)
    for study in Study.objects.filter(token__in=tokens, purged_at=None):
        Study.objects.filter(pk=study.pk).update(status=Study.Status.CLOSED)
        purge_recruitment_ids(study)
    return len(revived)


def empty_journal() -> None:
    """SQLite overwrites what is deleted (secure_delete), but earlier copies of it live on in the write-ahead log.

    Emptying the log holds up every writer while it waits for readers, so it waits in short turns.
    """
    if connection.vendor != "sqlite":
        return
    deadline = time.monotonic() + JOURNAL_PATIENCE
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 30")
        try:
            while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] and time.monotonic() < deadline:
                time.sleep(0.1)
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def _after_erasing(token: str) -> None:
    # The erasure is committed, so a full disk must not now make it look as if it had failed.
    with suppress(OSError):
        note_erased([token])
    remove_stale_scratch_directories()
    with suppress(OperationalError):
        empty_journal()
