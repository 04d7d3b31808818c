"""The common form of a spreadsheet and a file of records, from which `sheet.read` makes items."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class ItemRow:
    location: str
    """For messages, such as "items.csv, row 4"."""
    image: str
    cells: Mapping[str, str]
    get_value: Callable[[str], Any] | None = None
    """Returns a column's decoded value. None in a spreadsheet, which has only text."""
    read_embedded_image: Callable[[], bytes] | None = None


@dataclass(frozen=True)
class ItemTable:
    columns: list[str]
    rows: list[ItemRow]
    image_directory: Path
    detected_columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of the item sheet's columns that it is known to call otherwise."""
