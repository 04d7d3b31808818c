"""The format of a study archive: a zip file of JSON tables and of files named by their SHA-256.

docs/moving-a-study.md describes it. Users keep archives, so a column may be added if it has a default, and any other
change to these tables needs a new VERSION that can still read the old one.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db import models
from pydantic import NonNegativeInt

from explainer.captioners.options import split_function_name
from explainer.imported_recipe import AnyRecipe, ImportedRecipe
from explainer.models import Entry, Explanation, Item, Recipe, ReferenceSimilarity
from explainer.schema import Schema
from study.models import Condition, Exclusion, FrozenProtocol, Participant, Rating, Showing, Stimulus, Study, Trial
from xaistudy.errors import UserError

FORMAT, VERSION, MANIFEST = "xaistudy-archive", 2, "manifest.json"
MAX_UNPACKED_BYTES = 20 * 10**9
MAX_ROWS = 5_000_000
MAX_ROW_BYTES = 10**6

TABLES: dict[str, type[models.Model]] = {
    "recipes": Recipe,
    "items": Item,
    "explanations": Explanation,
    "similarities": ReferenceSimilarity,
    "study": Study,
    "protocols": FrozenProtocol,
    "entries": Entry,
    "conditions": Condition,
    "stimuli": Stimulus,
    "participants": Participant,
    "exclusions": Exclusion,
    "trials": Trial,
    "showings": Showing,
    "ratings": Rating,
}
"""A table refers only to those before it."""
OF_PARTICIPANTS = ("protocols", "participants", "trials", "showings", "ratings")

_LOCAL = {"id", "study", "dataset"}
_LOCAL_IN = {"explanations": {"leased_until", "failure", "origin"}, "study": {"name"}}
_DESIGN = {"protocol_json", "simulated", "awaits_codes"}
"""All that a study keeps without its participants. It arrives as a draft, and its links are new."""

Row = dict[str, Any]


class Manifest(Schema):
    format: Literal["xaistudy-archive"]
    version: int
    name: str
    participants: bool
    rows: dict[str, NonNegativeInt]


def tables(participants: bool, version: int = VERSION) -> list[str]:
    absent = {"protocols"} if version == 1 else set()
    return [table for table in TABLES if table not in absent and (participants or table not in OF_PARTICIPANTS)]


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_member(digest: str) -> str:
    return f"files/{digest}"


def columns(table: str, participants: bool) -> dict[str, models.Field[Any, Any]]:
    local = _LOCAL | _LOCAL_IN.get(table, set())
    fields = {field.name: field for field in TABLES[table]._meta.fields if field.name not in local}
    return {name: fields[name] for name in fields if participants or table != "study" or name in _DESIGN}


def links(table: str) -> dict[str, str]:
    """The columns that hold a line number of another table, counting from 1, and that table."""
    names = {model: name for name, model in TABLES.items()}
    fields = columns(table, participants=True)
    return {name: names[field.related_model] for name, field in fields.items() if isinstance(field, models.ForeignKey)}


def files_of(table: str, row: Row) -> list[str]:
    if table == "items":
        return [Item(**row).photo_digest]
    return [digest for name in Explanation.FILES if (digest := row[name])] if table == "explanations" else []


def check_size(unpacked_bytes: int, rows: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise UserError(
            f"the archive unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB; split the study, or use smaller photos"
        )
    if rows > MAX_ROWS:
        raise UserError(f"the archive has more than {MAX_ROWS:,} rows; pack it without its participants")


def check_record(line: bytes) -> bytes:
    if len(line) > MAX_ROW_BYTES:
        raise UserError(f"a record has more than {MAX_ROW_BYTES // 10**6} MB")
    return line


def code_in(recipe: AnyRecipe) -> str | None:
    """What computing its explanations would import and run."""
    if isinstance(recipe, ImportedRecipe):
        return None
    if split_function_name(recipe.model):
        return f"the function {recipe.model}"
    return f"the code that comes with {recipe.model}" if recipe.remote_code else None


class RowCheck:
    """Turns a table's JSON objects into field values, and refuses what no study could hold."""

    def __init__(self, table: str, manifest: Manifest) -> None:
        self._table = table
        self._columns = columns(table, manifest.participants)
        self._lines = {name: manifest.rows.get(target, 0) for name, target in links(table).items()}

    def __call__(self, row: Any) -> Row:
        if not isinstance(row, Mapping):
            raise UserError("is not a JSON object")
        if unknown := row.keys() - self._columns.keys():
            raise UserError(f"has the unknown column {min(unknown)!r}; a newer xaistudy may have packed it")
        checked = {}
        for name, field in self._columns.items():
            try:
                checked[name] = self._value(field, row[name] if name in row else field.get_default())
            except ValidationError, TypeError, ValueError, OverflowError:
                raise UserError(f"{name} cannot be {row.get(name)!r:.60}") from None
        # These become paths in the data folder.
        if wrong := [each for each in files_of(self._table, checked) if not re.fullmatch(r"[0-9a-f]{64}", each)]:
            raise UserError(f"{wrong[0]!r} is not the SHA-256 of a file")
        return checked

    def _value(self, field: models.Field[Any, Any], value: Any) -> Any:
        if value is None:
            valid = field.null
        elif field.name in self._lines:
            valid = type(value) is int and 1 <= value <= self._lines[field.name]
        elif isinstance(field, models.JSONField):
            valid = isinstance(value, type(field.get_default()) if field.has_default() else dict)
        else:
            value = field.to_python(value)
            field.run_validators(value)
            valid = not (field.choices and value) or value in dict(field.flatchoices)
        if not valid:
            raise ValueError(value)
        return value
