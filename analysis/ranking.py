"""The best- and worst-rated items."""

from dataclasses import dataclass

import pandas as pd

from analysis.table import Scale

SHOWN = 3


@dataclass(frozen=True)
class RankedItem:
    item: str
    n: int
    mean: float
    """The mean of its conditions' means, so that unequal groups do not tilt it."""
    conditions: dict[str, float]


def best_and_worst(ratings: pd.DataFrame, scale: Scale) -> tuple[list[RankedItem], list[RankedItem]]:
    """Over all criteria, each list from its extreme inwards. Both are empty if all items tie."""
    cells = ratings.groupby(["item", "condition"])["score"].mean().unstack()
    # An item that only the better condition has met so far would win unfairly.
    cells = cells[cells.count(axis=1) == cells.count(axis=1).max()]
    means, counts = cells.mean(axis=1), ratings["item"].value_counts()
    if means.nunique() < 2:
        return [], []
    order = (means * -scale.sign).sort_values(kind="stable").index
    shown = min(SHOWN, len(order) // 2)
    best, worst = (
        [RankedItem(name, int(counts[name]), float(means[name]), cells.loc[name].dropna().to_dict()) for name in names]
        for names in (order[:shown], order[::-1][:shown])
    )
    return best, worst
