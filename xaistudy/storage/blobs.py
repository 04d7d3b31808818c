"""`files/` is a content-addressed store. A file is fsynced before the row that references it is committed.

Reads are checked against the SHA-256 that is the file's name, and a write replaces a damaged copy.
"""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from django.conf import settings

from xaistudy.errors import UserError
from xaistudy.storage.atomic import create_scratch_directory, sync_directory, write_atomically

REPAIR_ADVICE = "`xaistudy verify` lists the damage and the ways to repair it"


class DamagedFileError(UserError):
    """A stored file is missing, or does not match its SHA-256."""


def stored_path(digest: str) -> Path:
    home: Path = settings.XAISTUDY_HOME
    return home / "files" / digest


def store_file(content: bytes) -> str:
    """Store `content`, and return its SHA-256."""
    digest = hashlib.sha256(content).hexdigest()
    if not is_intact(digest):
        stored_path(digest).parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(stored_path(digest), content)
    return digest


def store_matching(candidates: Iterable[bytes], digests: Iterable[str]) -> None:
    """Repair files: store each of `candidates` whose SHA-256 is one of `digests`."""
    expected = set(digests)
    for content in candidates:
        if hashlib.sha256(content).hexdigest() in expected:
            store_file(content)


def read_file(digest: str) -> bytes:
    """Return the content of a stored file, or raise DamagedFileError."""
    path = stored_path(digest)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DamagedFileError(f"{path} cannot be read ({error.strerror}); {REPAIR_ADVICE}") from None
    if hashlib.sha256(content).hexdigest() != digest:
        raise DamagedFileError(f"{path} does not match its SHA-256; {REPAIR_ADVICE}")
    return content


def is_intact(digest: str) -> bool:
    """Whether the file exists and matches `digest`. A process hashes it again only when its metadata has changed."""
    path = stored_path(digest)
    try:
        status = path.stat()
        return _hash_file(path, status.st_ino, status.st_size, status.st_ctime_ns) == digest
    except OSError:
        return False


def find_damaged(digests: Iterable[str]) -> set[str]:
    """Return those of `digests` whose file is missing or damaged. Empty strings are ignored."""
    return {digest for digest in digests if digest and not is_intact(digest)}


@lru_cache(maxsize=2**16)
def _hash_file(path: Path, *cache_key: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class StagingArea:
    """The files of an import. They wait outside the store, so that a failed import leaves nothing behind."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def has(self, digest: str) -> bool:
        return (self._directory / digest).exists() or is_intact(digest)

    def add(self, content: bytes) -> str:
        return self.copy(io.BytesIO(content))

    def copy(self, source: IO[bytes]) -> str:
        """Return the SHA-256 of what was read."""
        with tempfile.NamedTemporaryFile(dir=self._directory, delete=False) as file:
            shutil.copyfileobj(source, file)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())
        Path(file.name).replace(self._directory / digest)
        return digest

    def commit(self) -> None:
        """Move the files into the store. Call it last in the transaction whose rows reference them."""
        store = stored_path("")
        store.mkdir(mode=0o700, exist_ok=True)
        for path in self._directory.iterdir():
            path.replace(store / path.name)
        sync_directory(store)


@contextmanager
def create_staging_area() -> Iterator[StagingArea]:
    with create_scratch_directory(settings.XAISTUDY_HOME) as directory:
        yield StagingArea(directory)
