"""A backup is one zip file: a snapshot of the database, the stored files, and the ledger of erasures."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.db import DatabaseError, connection

from explainer.counting import counted
from explainer.integrity import list_referenced_files
from study import privacy
from study.operations.snapshots import take_snapshot
from xaistudy.errors import UserError
from xaistudy.storage.atomic import create_atomically, create_scratch_directory
from xaistudy.storage.blobs import REPAIR_ADVICE, DamagedFileError, read_file, store_matching, stored_path

DATABASE = "database.{vendor}"
FILE, ERASED = re.compile(r"files/[0-9a-f]{64}"), re.compile(r"erased/[0-9a-f]{32}")


def back_up(target: Path) -> None:
    """Write a backup while participants take part. `target` is complete or absent afterwards.

    Raises:
        UserError: After writing `target`, if stored files are missing or damaged. The backup leaves those out.
    """
    if target.exists():
        raise UserError(f"{target} exists already; give the new backup a name of its own")
    home: Path = settings.XAISTUDY_HOME
    missing = list_referenced_files()
    with create_atomically(target) as file, ZipFile(file, "w", strict_timestamps=False) as archive:
        with create_scratch_directory(target.parent) as scratch_directory:
            try:
                take_snapshot(snapshot := scratch_directory / "snapshot")
            except DatabaseError as error:
                raise UserError(f"cannot copy the database to {target.parent}: {error}") from None
            privacy.empty_journal()  # the snapshot may have kept a withdrawal from doing so
            archive.write(snapshot, DATABASE.format(vendor=connection.vendor))
        # A file is stored before any row references it, so listing the files after the snapshot misses none.
        names = sorted(path.relative_to(home).as_posix() for path in home.glob("*/*"))
        for name in filter(ERASED.fullmatch, names):
            archive.write(home / name, name)
        for name in counted(list(filter(FILE.fullmatch, names)), "Copying pictures"):
            with suppress(DamagedFileError):
                archive.writestr(name, read_file(digest := Path(name).name))
                missing.discard(digest)
    if missing:
        raise UserError(
            f"{target} has all the ratings, but not {len(missing):,} of the photos and explanations, "
            f"which are missing or damaged in {stored_path('')}; {REPAIR_ADVICE}"
        )


def extract_files(archive: ZipFile, digests: Container[str] | None = None) -> None:
    """Store the files of a backup or a study archive, or only `digests`. A member with a wrong SHA-256 is skipped."""
    for name in counted(list(filter(FILE.fullmatch, archive.namelist())), "Restoring pictures"):
        digest = Path(name).name
        if digests is None or digest in digests:
            store_matching([archive.read(name)], [digest])
