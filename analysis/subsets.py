"""Exploratory results for parts of the ratings. They are not tested and not corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.contrasts import Difference, compare_conditions
from analysis.descriptives import Distribution, by_condition
from analysis.table import Scale

SPLITS = ("divergent", "question_type", "answer_correct")
_ANSWERS = {"yes": 0, "partly": 1, "no": 2}


@dataclass(frozen=True)
class Subset:
    items: int
    conditions: dict[str, Distribution]
    differences: list[Difference]


def split_by(ratings: pd.DataFrame, column: str, conditions: Sequence[str], scale: Scale) -> dict[str, Subset]:
    if column not in ratings:
        return {}
    parts = sorted(ratings.groupby(column), key=lambda part: _ANSWERS.get(str(part[0]), len(_ANSWERS)))
    return {
        str(name): Subset(
            rows["item"].nunique(),
            by_condition(rows, conditions, scale),
            [contrast.drop_tests() for contrast in compare_conditions(rows, conditions, scale)],
        )
        for name, rows in parts
    }


def count_divergent_items(ratings: pd.DataFrame) -> tuple[int | None, int]:
    """Return the number of divergent items, or None if that is known of no item, and the number it is known of."""
    known = ratings.reindex(columns=["item", "divergent"]).dropna()
    return known["item"][known["divergent"] == "yes"].nunique() if len(known) else None, known["item"].nunique()
