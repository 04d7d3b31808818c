"""Checking the database, the frozen protocols and every stored file."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from explainer.counting import counted
from explainer.integrity import list_referenced_files
from study.models import Study
from study.operations.backup import extract_files
from study.operations.snapshots import check_database
from study.preregistration import matches_frozen_protocol
from xaistudy.errors import UserError
from xaistudy.storage.blobs import find_damaged, stored_path


def find_damaged_files() -> set[str]:
    return find_damaged(counted(list_referenced_files(), "Checking files"))


def repair_from_zip(source: Path) -> int:
    """Copy the missing or damaged files from a backup or study archive. Return how many were repaired."""
    damaged = find_damaged_files()
    try:
        with ZipFile(source) as archive:
            extract_files(archive, damaged)
    except BadZipFile as error:
        raise UserError(f"{source} is damaged, or is neither a backup nor a study archive ({error})") from None
    return len(damaged - find_damaged(damaged))


def describe_damaged_files(damaged: set[str]) -> list[str]:
    """Return a line for each of the `damaged` digests, with the studies that need the file."""
    needed = {study.name: list_referenced_files(study.dataset) for study in Study.objects.order_by("name") if damaged}
    lines = []
    for digest in sorted(damaged):
        path, names = stored_path(digest), [name for name, digests in needed.items() if digest in digests]
        lines.append(f"{path} is {'damaged' if path.exists() else 'missing'}; used by {', '.join(names) or 'no study'}")
    return lines


def find_database_problems() -> list[str]:
    if problem := check_database():
        return [f"the database is damaged ({problem}); restore a backup"]
    return [
        f"{study.name}: its protocol or stimuli do not match the hash that it was opened with"
        for study in Study.objects.exclude(opened_at=None).order_by("name")
        if not matches_frozen_protocol(study)
    ]
