"""Turning a table of any layout into one row of text per rating."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from analysis.data.column_map import read_column_map
from analysis.data.column_pattern import match_column_pattern
from analysis.data.criteria import select_criterion_columns
from analysis.data.layout import KEYS, ROLES, SLOT, Layout, LayoutError
from analysis.data.raw_table import RawTable, find_column, format_names
from analysis.data.score_column import ScoreColumn
from analysis.notation import count
from explainer.sheets import MAX_ROWS
from xaistudy.errors import UserError

SUMMARY_LABELS = "(?:(?:grand )?totals?|sum|means?|average|avg|median|std|stdev|count):?"
ROLES_OF_A_WIDE_ROW = [*KEYS, "group", "simulated", "pilot", "preview", "excluded"]
"""In a survey, a column named answer or check is a question, and describes no single rating."""


def reshape_table(table: RawTable, layout: Layout) -> pd.DataFrame:
    """Return the column `row`, with the row number in the file, and one for each role that the table has."""
    roles = assign_roles(table, layout)
    if layout.column_map:
        columns = read_column_map(layout.column_map, table, roles)
    elif layout.column_pattern:
        columns = match_column_pattern(table, layout, roles)
    elif missing := [key for key in KEYS if key not in roles]:
        headers = _format_headers(table)
        raise LayoutError(
            f"has no column named {' or '.join(missing)}, only {headers}; name it as in --column {missing[0]}=NAME"
        )
    else:
        columns = select_criterion_columns(table, layout, roles)
    names = [column.name for column in columns]
    assigned = [roles[role] for role in roles if role in KEYS or role in layout.columns]
    if not layout.criteria and not layout.is_wide:
        assigned = [name for name in assigned if name != roles.get("score")]
    if repeated := [name for name, n in Counter([*assigned, *names]).items() if n > 1]:
        raise UserError(f"the column {repeated[0]} is given two meanings; check --column and --criteria")
    # A criterion may have the name of a measure.
    roles = {role: name for role, name in roles.items() if name not in names and role != "score"}
    table.add_column_note("Columns that were not used", table.list_unassigned_columns([*roles.values(), *names]))
    ratings = _stack_columns(table, columns, roles, skip_empty=layout.is_wide)
    if layout.is_wide:
        _refuse_summary_rows(table, roles, ratings["row"])
        _describe_wide_table(table, ratings, len(columns))
    return ratings


def assign_roles(table: RawTable, layout: Layout) -> dict[str, str]:
    """Return the column of each role: the one that --column names, the one of that name, or the platform's id."""
    roles = {role: _require_column(table, header) for role, header in layout.columns.items() if SLOT not in header}
    if repeated := [name for name, n in Counter(roles.values()).items() if n > 1]:
        raise UserError(f"the column {repeated[0]} is given two meanings; check --column")
    for role in ROLES_OF_A_WIDE_ROW if layout.is_wide else ROLES:
        if role in table.cells and role not in layout.columns and role not in roles.values():
            roles[role] = role
    if table.participant_column and table.participant_column not in roles.values():
        roles.setdefault("participant", table.participant_column)
    if duplicates := table.duplicates.intersection(roles.values()):
        raise UserError(f"its header names the column {min(duplicates)} twice; rename one")
    return roles


def _require_column(table: RawTable, header: str) -> str:
    if (name := find_column(table, header)) is None:
        raise UserError(f"has no column named {header}, only {_format_headers(table)}")
    return name


def _format_headers(table: RawTable) -> str:
    """List the columns, with a platform's metadata last, where a long list is cut."""
    names = sorted(table.cells.columns, key=lambda name: name in table.metadata and not name.startswith("input."))
    return format_names(repr(table.headers[name][:40]) for name in names)


def _stack_columns(
    table: RawTable, columns: Sequence[ScoreColumn], roles: Mapping[str, str], *, skip_empty: bool
) -> pd.DataFrame:
    """With `skip_empty`, an empty cell is a stimulus that was not shown, not a missing score."""
    get_texts = cache(lambda name: table.cells[name].to_numpy(object))
    row_numbers = table.cells.index.to_numpy(int)
    parts, rating_count = [], 0
    for column in columns:
        indices = np.flatnonzero(table.cells[column.name] != "") if skip_empty else np.arange(len(row_numbers))
        if (rating_count := rating_count + len(indices)) > MAX_ROWS:
            raise UserError(f"has more than {MAX_ROWS:,} ratings; split it by criterion")
        sources = {role: name for role, name in roles.items() if role not in column.values}
        sources |= {role: _require_column(table, header) for role, header in column.sources.items()}
        if missing := [key for key in KEYS[1:] if key not in sources and key not in column.values]:
            raise UserError(
                f"the column {table.headers[column.name]!r} has no {missing[0]}; give it in --column-pattern or "
                f"--column-map, or name the column that holds it with --column {missing[0]}=NAME"
            )
        if "participant" not in sources and "item" in sources:
            raise UserError("has no column named participant; name it as in --column participant=NAME")
        constants = {"criterion": "score", **column.values}
        part = {role: np.full(len(indices), value, object) for role, value in constants.items()}
        part |= {role: get_texts(name)[indices] for role, name in sources.items()}
        parts.append(
            part | {"score": table.cells[column.name].array[indices].to_numpy(object), "row": row_numbers[indices]}
        )
    ratings = pd.DataFrame(
        {
            role: np.concatenate([part.get(role, np.full(len(part["row"]), "", object)) for part in parts])
            for role in dict.fromkeys(role for part in parts for role in part)
        }
    )
    if "participant" not in roles:
        ratings["participant"] = "row " + ratings["row"].astype("str")
        table.notes.append(
            "Each row is taken to be one participant. If a column names them, give --column participant=NAME."
        )
    ratings = ratings.astype(dict.fromkeys(ratings.columns.drop("row"), "str"))
    return ratings.replace({"score": {table.missing_code: "NA"}}) if table.missing_code else ratings


def _refuse_summary_rows(table: RawTable, roles: Mapping[str, str], score_rows: pd.Series[int]) -> None:
    """A row of totals or means below a survey would otherwise count as a participant."""
    cells = table.cells.loc[score_rows.unique()]
    for name in dict.fromkeys([cells.columns[0], roles.get("participant", cells.columns[0])]):
        is_summary = cells[name].str.lower().str.fullmatch(SUMMARY_LABELS)
        if name == "timestamp":
            is_summary |= cells[name] == ""
        if is_summary.any() and not is_summary.all():
            row = cells.index[is_summary].min()
            raise UserError(
                f"row {row} has {cells[name][row]!r} under {table.headers[name]}, so it seems to be a summary and "
                "not a participant; delete it, or correct that cell"
            )


def _describe_wide_table(table: RawTable, ratings: pd.DataFrame, column_count: int) -> None:
    if len(ratings):
        conditions, criteria = (format_names(sorted(ratings[role].unique())) for role in ("condition", "criterion"))
        table.notes.append(
            f"{count(column_count, 'column was', 'columns were')} read as ratings of "
            f"{count(ratings['item'].nunique(), 'item')}. Conditions: {conditions}. Criteria: {criteria}."
        )
