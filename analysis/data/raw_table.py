"""A file of ratings as text cells, before any column has a role."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from analysis.data.layout import EXPORTED_ONLY, KEYS, ROLES, SLOT, Layout
from analysis.notation import listed
from analysis.spreadsheets import FORMULA_START
from explainer.problems import MAX_LISTED
from explainer.sheets import MissingColumn, Sheet, column_name, read_sheet


@dataclass
class RawTable:
    """Columns are identified by `column_name` of their header."""

    cells: pd.DataFrame
    """Indexed by row number."""
    headers: dict[str, str]
    duplicates: set[str]
    repeated_header_rows: list[int]
    questions: dict[str, str] = field(default_factory=dict)
    """The question text of each column, from Qualtrics' second header row."""
    metadata: set[str] = field(default_factory=set)
    """Columns that a survey platform adds, which never hold scores."""
    participant_column: str = ""
    """The platform's own id."""
    missing_code: str = ""
    """What the platform writes for an unanswered question."""
    notes: list[str] = field(default_factory=list)

    def list_unassigned_columns(self, assigned: Iterable[str]) -> list[str]:
        """Return the columns that may hold scores."""
        excluded = {*assigned, *self.metadata, *ROLES, *EXPORTED_ONLY}
        return [name for name in self.cells.columns if name not in excluded]

    def add_column_note(self, introduction: str, columns: Iterable[str]) -> None:
        if headers := [self.headers[name] for name in columns]:
            self.notes.append(f"{introduction}: {format_names(headers)}.")


def read_raw_table(path: Path, layout: Layout) -> RawTable:
    sheet = _read_sheet(path, layout)
    cells = pd.DataFrame([row.cells for row in sheet.rows], [row.number for row in sheet.rows], sheet.columns, "str")
    return RawTable(cells, sheet.headers, sheet.duplicates, sheet.repeated_header_rows)


def _read_sheet(path: Path, layout: Layout) -> Sheet:
    """Locate the header by the most specific set of names that the file has."""
    named = [header for header in layout.columns.values() if SLOT not in header]
    keys = [*named, *(key for key in KEYS if key not in layout.columns)]
    # In a workbook, the tab with a score column is meant, even if another lists the same participants and items.
    attempts = [named] if layout.is_wide else [[*keys, *(layout.criteria or ["score"])], keys, named]
    for required in filter(None, attempts):
        with suppress(MissingColumn):
            return read_sheet(path, required, allow_duplicates=True)
    return read_sheet(path, [], allow_duplicates=True)


def format_names(names: Iterable[str]) -> str:
    names = list(names)
    return listed([*names[:MAX_LISTED], f"{len(names) - MAX_LISTED:,} more"] if len(names) > MAX_LISTED else names)


def format_rows(rows: Iterable[int]) -> str:
    numbers = sorted(set(rows))
    return "row " + ", ".join(map(str, numbers[:MAX_LISTED])) + (", …" if len(numbers) > MAX_LISTED else "")


def remove_formula_guard(text: str) -> str:
    """Remove the apostrophe that an export puts before text that starts like a formula."""
    return re.sub(f"^'{FORMULA_START}", "", text)


def find_column(table: RawTable, header: str) -> str | None:
    name = column_name(header)
    return name if name in table.cells else None
