"""Reading an archive that anybody may have made. No member is ever written to disk under its own name."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from explainer.counting import counted
from study import archive_format as form
from xaistudy.errors import UserError

BATCH_BYTES = 500_000


class Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._sizes = {member.filename: member.file_size for member in file.infolist()}
        form.check_size(sum(member.file_size for member in file.infolist()), 0)
        # Only these two does zipfile unpack in pieces of a bounded size.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in file.infolist()):
            raise UserError("has been compressed again by another program; use it as pack_study wrote it")
        self.manifest = self._read_manifest()
        form.check_size(0, sum(self.manifest.rows.values()))
        self.tables = form.tables(self.manifest.participants, self.manifest.version)

    def batches(self, table: str) -> Iterator[list[form.Row]]:
        """The table's checked rows, a few at a time."""
        name, check, count = (
            form.table_member(table),
            form.RowCheck(table, self.manifest),
            self.manifest.rows.get(table, 0),
        )
        batch, size = [], 0
        with self._open(name) as member:
            for number in counted(range(1, count + 1), f"Reading {table}"):
                line = member.readline(form.MAX_ROW_BYTES + 1)
                try:
                    batch.append(check(_parse(line)))
                except UserError as error:
                    raise UserError(f"{name}, line {number}: {error}") from None
                if (size := size + len(line)) > BATCH_BYTES or number == count:
                    yield batch
                    batch, size = [], 0
            if member.read(1):
                raise UserError(f"{name} has more than the {count} lines that the manifest gives it")

    def rows(self, table: str) -> Iterator[form.Row]:
        return (row for batch in self.batches(table) for row in batch)

    def check_members(self) -> dict[str, int]:
        """Check every row, and that the members are exactly those that the rows need. Return each file's size."""
        digests = {digest for table in self.tables for row in self.rows(table) for digest in form.files_of(table, row)}
        needed = {form.MANIFEST, *map(form.table_member, self.tables), *map(form.file_member, digests)}
        if foreign := self._sizes.keys() - needed - {"files/", "tables/"}:
            raise UserError(f"holds {min(foreign)!r:.100}, which is no part of a study")
        if missing := needed - self._sizes.keys():
            raise UserError(f"is incomplete: it lacks {min(missing)}")
        return {digest: self._sizes[form.file_member(digest)] for digest in sorted(digests)}

    def open_file(self, digest: str) -> IO[bytes]:
        return self._open(form.file_member(digest))

    def _open(self, name: str) -> IO[bytes]:
        if name not in self._sizes:
            raise UserError(f"is not a whole study archive: it lacks {name}")
        try:
            return self._file.open(name)
        except RuntimeError:
            raise UserError("is locked with a password; use it as pack_study wrote it") from None

    def _read_manifest(self) -> form.Manifest:
        if any(name.startswith("database.") for name in self._sizes):
            raise UserError("is a backup, not a study archive; use `xaistudy restore`")
        with self._open(form.MANIFEST) as member:
            content = _parse(member.read(form.MAX_ROW_BYTES + 1))
        if not isinstance(content, dict) or content.get("format") != form.FORMAT:
            raise UserError("is not a study archive; `xaistudy pack_study` makes one")
        if (version := content.get("version")) not in range(1, form.VERSION + 1):
            raise UserError(
                f"has version {version!r:.20} of the format, and this xaistudy reads up to {form.VERSION}; upgrade it"
            )
        return form.Manifest.parse(content)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Errors in the block get the archive's name."""
    try:
        if not path.is_file():
            raise UserError("no such archive")
        with zipfile.ZipFile(path) as file:
            yield Archive(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: is not a study archive, or was damaged on its way ({error}); copy it again") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _parse(text: bytes) -> Any:
    try:
        return json.loads(form.check_record(text))
    except ValueError, RecursionError:
        raise UserError("is damaged: a record is missing or is not JSON") from None
