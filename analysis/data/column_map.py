"""--column-map: the item, condition and criterion of each column, read from a second table."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from analysis.data.layout import OPTIONAL, UNIT
from analysis.data.raw_table import RawTable, find_column, remove_formula_guard
from analysis.data.score_column import ScoreColumn
from analysis.spreadsheets import to_csv
from explainer.problems import list_problems
from explainer.sheets import read_sheet
from xaistudy.errors import UserError

MAPPED_ROLES = [*UNIT[1:], *OPTIONAL, "references"]
_COLUMN_REFERENCE = re.compile(r"\{(.+)\}")


def read_column_map(path: Path, table: RawTable, roles: Mapping[str, str]) -> list[ScoreColumn]:
    """If `path` does not exist, write a template there and raise."""
    if not path.exists():
        _write_template(path, table, roles)
        raise UserError(
            f"wrote {path}, which lists its columns; fill in the item, condition and criterion of each column of "
            "scores, and run the same command again"
        )
    columns, problems = dict[str, ScoreColumn](), []
    for row in read_sheet(path, ["column"]).rows:
        cells = {role: remove_formula_guard(row.cells[role]) for role in MAPPED_ROLES if row.cells.get(role)}
        if cells.keys().isdisjoint(UNIT):
            continue
        header = row.cells["column"]
        name = find_column(table, header) or find_column(table, remove_formula_guard(header))
        if name is None:
            problems.append(f"row {row.number}: the table has no column {header[:60]!r}")
        elif name in columns:
            problems.append(f"row {row.number}: lists {header[:60]!r} again; the next of that name is 'NAME (2)'")
        else:
            sources = {role: match[1] for role, text in cells.items() if (match := _COLUMN_REFERENCE.fullmatch(text))}
            columns[name] = ScoreColumn(name, {role: cells[role] for role in cells.keys() - sources}, sources)
    if not (columns or problems):
        problems.append("gives no column an item, a condition or a criterion; fill them in")
    if problems:
        raise UserError(f"--column-map {path}: {list_problems(problems)}")
    return list(columns.values())


def _write_template(path: Path, table: RawTable, roles: Mapping[str, str]) -> None:
    if path.suffix.lower() != ".csv":
        raise UserError(f"--column-map {path}: no such file; give a name that ends in .csv to get a template")
    names = table.list_unassigned_columns(roles.values())
    template = pd.DataFrame({"column": [table.headers[name] for name in names], **dict.fromkeys(UNIT[1:], "")})
    if table.questions:
        template["text"] = [table.questions.get(name, "") for name in names]
    with path.open("xb") as file:
        file.write(to_csv(template))
