"""Choosing the score columns of a table that has one row per rated stimulus."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from analysis.data.layout import Layout, LayoutError
from analysis.data.raw_table import RawTable, remove_formula_guard
from analysis.data.score_column import ScoreColumn
from analysis.data.scores import fold_name, parse_scores
from explainer.schema import unknown_name
from xaistudy.errors import UserError

MIN_CONSTANT_COUNT = 3
MIN_COUNTER_LENGTH = 4
_GROUPINGS = (["participant"], ["item"], ["condition"], ["item", "condition"], ["participant", "condition"])


def select_criterion_columns(table: RawTable, layout: Layout, roles: Mapping[str, str]) -> list[ScoreColumn]:
    """`roles` has the column of each role that the table has."""
    if layout.criteria:
        names = _resolve_criteria(table, layout.criteria)
    elif "score" in roles:
        return [ScoreColumn(roles["score"], {} if "criterion" in roles else {"criterion": "score"})]
    else:
        names = [] if "criterion" in roles else _detect_criteria(table, layout, roles)
        if not names:
            raise LayoutError(
                "has no column of scores; name it with --column score=NAME, or several with --criteria, "
                "and give --labels if the scores are words"
            )
        table.add_column_note("Columns that were read as criteria", names)
    if duplicates := table.duplicates.intersection(names):
        raise UserError(f"its header names the column {min(duplicates)} twice; rename one")
    return [ScoreColumn(name, {"criterion": remove_formula_guard(table.headers[name])}) for name in names]


def _resolve_criteria(table: RawTable, fragments: Sequence[str]) -> list[str]:
    """Rejoin the headers that --criteria split at their commas. A fragment that is itself a header stays apart."""

    def fold_header(header: str) -> str:
        return re.sub(r"[\s_]*,[\s_]*", ",", fold_name(header)).replace(" ", "_").strip(",")

    columns = {fold_header(header): name for name, header in reversed(table.headers.items()) if name in table.cells}
    resolved: dict[int, list[str]] = {0: []}  # by the number of fragments consumed
    for end in range(1, len(fragments) + 1):
        for start in sorted(resolved, reverse=True):
            if name := columns.get(fold_header(",".join(fragments[start:end]))):
                resolved[end] = [*resolved[start], name]
                break
    if len(fragments) not in resolved:
        raise UserError(f"--criteria: {unknown_name('column', fragments[max(resolved)], table.headers.values())}")
    return resolved[len(fragments)]


def _detect_criteria(table: RawTable, layout: Layout, roles: Mapping[str, str]) -> list[str]:
    candidates = table.list_unassigned_columns(roles.values())
    if table.cells.empty:
        return candidates
    scores = {name: parse_scores(table.cells[name], layout.labels).dropna() for name in candidates}
    names = [name for name in candidates if len(scores[name])]
    if labels := set(map(fold_name, layout.labels)):
        names = [name for name in names if labels.intersection(map(fold_name, table.cells[name].unique()))] or names
    constant = [name for name in names if len(scores[name]) >= MIN_CONSTANT_COUNT and scores[name].nunique() == 1]
    if len(constant) < len(names):
        table.add_column_note(
            "Columns that hold one value throughout, and are no criteria without --criteria", constant
        )
        table.metadata.update(constant)
        names = [name for name in names if name not in constant]
    keys = pd.DataFrame({role: table.cells[roles[role]] for role in ("participant", "item", "condition")})
    for name in names:
        if reason := _explain_non_score(keys.assign(score=scores[name]).dropna(), is_only_column=len(names) == 1):
            raise LayoutError(f"{table.headers[name]} {reason}; name the columns of scores with --criteria")
    return names


def _explain_non_score(rows: pd.DataFrame, *, is_only_column: bool) -> str:
    """Return why the column describes the design, as an age or a trial number does, although it may fit the scale."""
    if rows["score"].nunique() < 2:
        return ""
    for grouping in _GROUPINGS[:3] if is_only_column else _GROUPINGS:
        distinct_counts = rows.groupby(grouping)["score"].nunique()
        max_group_count = len(rows) // 2 if len(grouping) > 1 else (len(rows) - 1) // 2
        if len(distinct_counts) <= max_group_count and distinct_counts.max() == 1:
            return f"never changes within one {' and '.join(grouping)}"
    participant_count = rows["participant"].nunique()
    is_long_enough = participant_count > 1 and len(rows) >= MIN_COUNTER_LENGTH * participant_count
    if is_long_enough and not is_only_column and not rows.duplicated(["participant", "score"]).any():
        return "never repeats within one participant, like a trial number"
    return ""
