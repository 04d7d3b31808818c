"""Files that are complete or absent after a crash, and temporary directories that do not outlive one."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from filelock import FileLock, Timeout

SCRATCH_PREFIX = ".xaistudy-scratch-"
VERSION_1_SCRATCH_PATTERNS = (".restore-*", ".incoming-*")


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace `path` with mode 0600, and fsync it."""
    with _write_and_rename(path, path.parent) as file:
        file.write(content)


@contextmanager
def create_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file in a scratch directory, which becomes `path`, with mode 0600, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with create_scratch_directory(path.parent) as directory, _write_and_rename(path, directory) as file:
        yield file


@contextmanager
def _write_and_rename(path: Path, temporary_directory: Path) -> Iterator[IO[bytes]]:
    with tempfile.NamedTemporaryFile(dir=temporary_directory, prefix=".", delete=False) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
    sync_directory(path.parent)


def sync_directory(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def create_scratch_directory(parent: Path) -> Iterator[Path]:
    """Yield a private temporary directory in `parent`.

    The data directory gets a lock and a record of its path first, so that `remove_stale_scratch_directories` finds it
    after the process is killed.
    """
    name = SCRATCH_PREFIX + secrets.token_hex(8)
    directory, record = parent.resolve() / name, settings.XAISTUDY_HOME / f"{name}.path"
    with FileLock(record.with_suffix(".lock")):
        try:
            record.write_bytes(os.fsencode(directory))
            directory.mkdir(mode=0o700)
            yield directory
        finally:
            _remove_scratch_directory(record)


def remove_stale_scratch_directories() -> None:
    """Delete the scratch directories of dead processes. They may hold copies of the database."""
    home: Path = settings.XAISTUDY_HOME
    for record in home.glob(f"{SCRATCH_PREFIX}*.path"):
        with suppress(Timeout, OSError), FileLock(record.with_suffix(".lock"), timeout=0):
            _remove_scratch_directory(record)
    for pattern in VERSION_1_SCRATCH_PATTERNS:
        for directory in home.glob(pattern):
            shutil.rmtree(directory, ignore_errors=True)


def _remove_scratch_directory(record: Path) -> None:
    with suppress(FileNotFoundError):
        directory = Path(os.fsdecode(record.read_bytes()))
        if directory.name == record.stem and directory.exists():  # an incomplete record names no directory of ours
            shutil.rmtree(directory)
        record.unlink()
    with suppress(OSError):  # Windows cannot delete an open file
        record.with_suffix(".lock").unlink()
