"""Reading a CSV, TSV or xlsx sheet, as people save them, into rows of text."""

import csv
import re
import sys
import unicodedata
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from explainer.problems import MAX_LISTED, list_problems
from xaistudy.errors import UserError

INVALID_IN_XML = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
"""The complement of the production Char of XML 1.0. An xlsx file cannot hold these."""
MAX_BYTES = 100_000_000
"""Of the file, and of an xlsx file once unpacked."""
MAX_ROWS = 500_000
MAX_CELLS = 10_000_000
HEADER_WITHIN = 50
"""Rows above the header, such as a title, are passed over."""
SEPARATORS = ",;\t|"


class MissingColumn(UserError):
    """No row names every required column."""


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: dict[str, str]
    """One for every column, trimmed. An empty cell is "", and nothing is converted: 007 and NA stay as typed."""


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[Row]
    """Without the empty ones."""
    headers: dict[str, str]
    """The header of each column as typed, on one line."""
    duplicates: set[str]
    """The columns whose header occurs again. The later ones are numbered: "Clear?", "Clear? (2)"."""
    repeated_header_rows: list[int]
    """The row numbers at which concatenated files repeat their header."""


@dataclass(frozen=True)
class _Header:
    number: int
    cells: list[str]
    names: list[str]
    missing: list[str]
    width: int = 0
    """The number of named columns, capped by the length of the rows below. A wrong separator gives a small one."""


def column_name(head: str) -> str:
    """' Question Type' and 'question_type' name the same column."""
    return "_".join(_trimmed(head).lower().split())


def read_sheet(path: Path, required: Sequence[str], *, allow_duplicates: bool = False) -> Sheet:
    """Return the rows under the first row that names every `required` column. Errors name the file.

    If no column is required, the header is the first row that fills more than half of the table's width.
    """
    required = [column_name(name) for name in required]
    try:
        _check_size(path.stat().st_size)
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise UserError("is in a format that cannot be read; save it as xlsx or CSV")
        readers = {".xlsx": _read_workbook, ".xlsm": _read_workbook, ".zip": _read_zipped_text}
        sheet = readers.get(path.suffix.lower(), _read_text)(path, required)
        if sheet.duplicates and not allow_duplicates:
            raise UserError(f"its header names the column {min(sheet.duplicates)} twice; rename one")
        return sheet
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from None
    except UserError as error:
        raise type(error)(f"{path}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"holds more than {MAX_BYTES // 10**6} MB; delete the columns and sheets that are not needed")


def _read_zipped_text(path: Path, required: list[str]) -> Sheet:
    """Qualtrics and Google Forms deliver their CSV file in a zip archive."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith((".csv", ".tsv")) and not member.filename.startswith("__MACOSX/")
            ]
            if len(members) != 1:
                raise UserError(f"holds {len(members)} CSV files, not one; unpack it")
            _check_size(members[0].file_size)
            return _read_text(zipfile.Path(archive, members[0].filename), required)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise UserError("is not a zip archive, or is damaged or encrypted; unpack it") from None


def _read_text(path: Path | zipfile.Path, required: list[str]) -> Sheet:
    with path.open("r", encoding="utf-8-sig", newline="") as file:

        def rows(separator: str, *, strict: bool) -> Iterator[list[str]]:
            file.seek(0)
            return _text_rows(file, separator, strict)

        try:
            headers = {separator: _find_header(rows(separator, strict=False), required) for separator in SEPARATORS}
            ranks = {
                separator: (len(header.missing), -len(header.names) if required else -header.width)
                for separator, header in headers.items()
            }
            separator = min(ranks, key=ranks.__getitem__)
            return _collect(rows(separator, strict=True), headers[separator])
        except UnicodeDecodeError:
            raise UserError("is not UTF-8 text; save it as 'CSV UTF-8' or as xlsx") from None


def _text_rows(file: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    done = 0
    try:
        for row in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict):
            yield row
            done += 1
    except csv.Error as error:
        if strict:
            raise UserError(f"row {done + 1}: {error}; check its quotation marks") from None


def _read_workbook(path: Path, required: list[str]) -> Sheet:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        # openpyxl warns of styles and extensions that have no bearing on the cells.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
            headers = {tab: _find_header(_tab_rows(tab), required) for tab in tabs}
            if not required:
                max_width = max(header.width for header in headers.values())
                tabs = [tab for tab in tabs if 2 * headers[tab].width > max_width] or tabs[:1]
            if len(fitting := [tab.title for tab in tabs if not headers[tab].missing]) > 1:
                raise UserError(f"the sheets {', '.join(fitting)} all have the columns needed; keep one of them")
            tab = min(tabs, key=lambda each: len(headers[each].missing))
            return _collect(_tab_rows(tab), headers[tab])
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError):
        raise UserError("is not an xlsx workbook, or is damaged or locked; save it again as xlsx") from None


def _tab_rows(tab: Any) -> Iterator[list[str]]:
    tab.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    return ([_cell_text(cell) for cell in row] for row in tab.iter_rows())


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and float(value).is_integer():
        # The format 000 is how a spreadsheet shows the number 7 as 007.
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").strip().strip("\ufeff\u200b"))


def _find_header(rows: Iterable[list[str]], required: list[str]) -> _Header:
    """The first row that has all the required names, or else the one that comes closest."""
    headers = []
    for number, row in enumerate(islice(rows, HEADER_WITHIN), start=1):
        if any(names := [column_name(cell) for cell in row]):
            headers.append(_Header(number, row, names, [name for name in required if name not in names]))
    if required or not headers:
        return min(headers, key=lambda header: len(header.missing), default=_Header(0, [], [], required))
    widths = [sum(map(bool, header.names)) for header in headers]
    index = next(index for index, width in enumerate(widths) if 2 * width > max(widths))
    row_length = max((len(header.names) for header in headers[index + 1 :]), default=widths[index])
    return replace(headers[index], width=min(widths[index], row_length))


def _collect(rows: Iterable[list[str]], header: _Header) -> Sheet:
    _check_header(header)
    headers = _number_duplicates(header.cells)
    names = [column_name(text) for text in headers]
    columns = [name for name in names if name]
    found, problems, repeated_header_rows = [], [], []
    for number, row in islice(enumerate(rows, start=1), header.number, None):
        cells = [cell and sys.intern(_trimmed(cell)) for cell in row]
        if not any(cells):
            continue
        if all(column_name(cell) == name for cell, name in _paired(cells, header.names)):
            repeated_header_rows.append(number)
            continue
        if any(cells[len(names) :]):
            problems.append(f"row {number} has more cells than the header: quote any text that holds the separator")
        found.append(Row(number, {name: cell for cell, name in _paired(cells, names) if name}))
        if len(found) > MAX_ROWS or len(found) * len(columns) > MAX_CELLS:
            raise UserError(f"has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it, or delete columns")
    if problems:
        raise UserError(list_problems(problems))
    duplicates = {name for name, count in Counter(header.names).items() if name and count > 1}
    typed_headers = {name: text for name, text in zip(names, headers, strict=True) if name}
    return Sheet(columns, found, typed_headers, duplicates, repeated_header_rows)


def _paired(cells: list[str], names: list[str]) -> Iterator[tuple[str, str]]:
    """A short row ends in empty cells."""
    return zip(cells + [""] * (len(names) - len(cells)), names, strict=False)


def _number_duplicates(cells: list[str]) -> list[str]:
    """Return the headers on one line each, with a number appended to any that repeats an earlier one."""
    headers = [" ".join(_trimmed(cell).split()) for cell in cells]
    reserved, counts = set(map(column_name, headers)), Counter[str]()
    for index, text in enumerate(headers):
        counts[name := column_name(text)] += 1
        if name and counts[name] > 1:
            while column_name(f"{text} ({counts[name]})") in reserved:
                counts[name] += 1
            headers[index] = f"{text} ({counts[name]})"
    return headers


def _check_header(header: _Header) -> None:
    columns = [name for name in header.names if name]
    if not columns:
        expected = " ".join(["the columns", ", ".join(header.missing)]).strip()
        raise MissingColumn(f"has no header; its first row should name {expected}")
    if header.missing:
        has = ", ".join(repr(name[:40]) for name in columns[:MAX_LISTED])
        raise MissingColumn(f"has no column named {' or '.join(header.missing)}; row {header.number} has {has}")
