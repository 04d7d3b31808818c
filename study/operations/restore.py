"""Bringing a backup back, without undoing a withdrawal or a change of password."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection

from study import privacy
from study.archive_format import MANIFEST
from study.models import Study, Trial
from study.operations.backup import DATABASE, ERASED, extract_files
from study.operations.snapshots import load_snapshot
from study.operations.verify import find_damaged_files
from xaistudy.errors import UserError
from xaistudy.storage.atomic import create_scratch_directory
from xaistudy.storage.data_directory import open_store


@dataclass(frozen=True)
class Restored:
    taken: datetime
    """When the backup was taken, in UTC."""
    before: dict[str, str]
    after: dict[str, str]
    """The state of each study, by its name."""
    erased: int | None
    """How many of its people have withdrawn since, and so were erased again. None if nothing here could tell."""
    damaged_file_count: int
    """Files that are intact neither in the backup nor in the data directory."""


def restore(source: Path, *, replace: bool = False) -> Restored:
    """Replace the database atomically, with later erasures and current passwords already applied to it."""
    had_ledger = any(privacy.ledger().glob("*"))
    try:
        with ZipFile(source) as archive:
            database = archive.getinfo(_find_database(archive))
            before, logins = _read_live_database()
            taken = datetime(*database.date_time)
            if before and not replace:
                held = ", ".join(f"{name} ({state})" for name, state in before.items())
                raise UserError(
                    f"the live database holds {held}, and restoring replaces all of it with the state of "
                    f"{taken:%Y-%m-%d %H:%M} UTC; back it up if you may need it, then add --replace"
                )
            with create_scratch_directory(settings.XAISTUDY_HOME) as scratch_directory:
                snapshot = scratch_directory / "snapshot"
                with archive.open(database) as packed, snapshot.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                extract_files(archive)
                privacy.note_erased(Path(name).name for name in filter(ERASED.fullmatch, archive.namelist()))
                with load_snapshot(snapshot):
                    erased = privacy.erase_again()
                    for name, password in logins:
                        User.objects.update_or_create(username=name, defaults={"password": password})
    except BadZipFile as error:
        raise UserError(f"{source} is damaged, or is no backup ({error}); the database is unchanged") from None
    open_store()
    privacy.empty_journal()
    return Restored(taken, before, _states(), erased if had_ledger or before else None, len(find_damaged_files()))


def _find_database(archive: ZipFile) -> str:
    name = DATABASE.format(vendor=connection.vendor)
    if name in archive.namelist():
        return name
    if other := [each.partition(".")[2] for each in archive.namelist() if each.startswith("database.")]:
        raise UserError(f"{archive.filename} is a backup of {other[0]}, not of {connection.vendor}; check DATABASE_URL")
    if MANIFEST in archive.namelist():
        raise UserError(f"{archive.filename} is a study archive, not a backup; use `xaistudy unpack_study`")
    raise UserError(f"{archive.filename} is damaged, or was not made by `xaistudy backup`")


def _read_live_database() -> tuple[dict[str, str], list[Any]]:
    """Its studies' states and its logins. What it knows of erasures goes into the ledger."""
    try:
        open_store(create=True)
        privacy.note_erased(privacy.erased_tokens())
        return _states(), list(User.objects.values_list("username", "password"))
    except DatabaseError as error:
        raise UserError(f"the live database is damaged ({error}); move db.sqlite3* away, then restore again") from None


def _states() -> dict[str, str]:
    answered = Trial.objects.exclude(submitted_at=None)
    return {
        study.name: f"{study.status}, {answered.filter(participant__study=study).count():,} answered trials, "
        f"{study.exclusions.active().count():,} exclusions"
        for study in Study.objects.order_by("name")
    }
