"""Krippendorff's alpha. The unit is one item under one condition on one criterion."""

from dataclasses import dataclass, replace
from typing import Literal

import krippendorff
import numpy as np
import pandas as pd

from analysis.bootstrap import item_weights, percentile_interval
from analysis.table import Floats, Interval, Ints, Scale, codes

Level = Literal["nominal", "ordinal", "interval", "ratio"]
UNIT = ["item", "condition", "criterion"]


@dataclass(frozen=True)
class Agreement:
    units: int
    """Those rated by at least two people, which are all that alpha can use."""
    nominal: float | None = None
    ordinal: float | None = None
    interval: float | None = None
    ordinal_ci: Interval | None = None
    undefined: str | None = None
    interval_ci: Interval | None = None
    """Of a continuous scale, which has only the interval metric."""
    pooled: bool = False
    """Whether the units come from several criteria. A gap between the criteria's means then counts as agreement."""

    @property
    def value(self) -> float | None:
        """The alpha that findings rest on: ordinal, or interval on a continuous scale."""
        return self.interval if self.ordinal is None else self.ordinal

    @property
    def ci(self) -> Interval | None:
        return self.ordinal_ci or self.interval_ci


@dataclass(frozen=True)
class Units:
    counts: Floats
    """(units, values): how many people gave each value."""
    values: Floats
    item: Ints

    @classmethod
    def pairable(cls, ratings: pd.DataFrame) -> Units:
        counts = ratings.groupby([*UNIT, "score"]).size().unstack(fill_value=0)
        counts = counts.loc[counts.sum(axis=1) > 1]
        counts = counts.loc[:, counts.sum() > 0]
        return cls(counts.to_numpy(float), counts.columns.to_numpy(float), codes(counts.index.to_frame()["item"]))

    def alpha(self, level: Level) -> float:
        counts = self.counts.astype(int)
        return float(krippendorff.alpha(value_counts=counts, value_domain=self.values, level_of_measurement=level))

    def ordinal_alphas(self, weights: Floats) -> Floats:
        """Ordinal alpha for each row of (resamples, items) weights, from each item's coincidence matrix.

        The ordinal distance between two values is the squared difference of their mid-ranks (Krippendorff 2011).
        """
        size = len(self.values)
        pairs = self.counts[:, :, None] * (self.counts[:, None, :] - np.eye(size))
        by_item = np.zeros((weights.shape[1], size, size))
        np.add.at(by_item, self.item, pairs / (self.counts.sum(axis=1) - 1)[:, None, None])
        coincidences = np.tensordot(weights, by_item, axes=1)
        totals = coincidences.sum(axis=2)
        ranks = totals.cumsum(axis=1) - totals / 2
        distances = (ranks[:, :, None] - ranks[:, None, :]) ** 2
        observed = (coincidences * distances).sum(axis=(1, 2))
        expected = np.einsum("ra,rb,rab->r", totals, totals, distances) / (totals.sum(axis=1) - 1)
        ratio: Floats = np.divide(observed, expected, out=np.full(len(weights), np.nan), where=expected > 0)
        return 1 - ratio


def compute_interval_alphas(ratings: pd.DataFrame, weights: Floats) -> Floats:
    """Return interval alpha for each row of (resamples, items) `weights`. Every unit has two or more `ratings`.

    It works from sums of squares, since a coincidence matrix grows with the square of the number of distinct scores.
    """
    deviations = ratings["score"] - ratings["score"].mean()
    units = ratings.assign(count=1, total=deviations, squares=deviations**2).groupby(UNIT)
    sums = units[["count", "total", "squares"]].sum()
    sums["observed"] = units["score"].var() * sums["count"]
    count, total, squares, observed = (weights @ sums.groupby("item").sum().to_numpy()).T
    expected = (count * squares - total**2) / (count - 1)
    ratio: Floats = np.divide(observed, expected, out=np.full(len(weights), np.nan), where=expected > 1e-9)
    return 1 - ratio


def get_metric(scale: Scale) -> Level:
    return "interval" if scale.is_continuous else "ordinal"


def agreement(ratings: pd.DataFrame, metric: Level = "ordinal") -> Agreement:
    """With the ordinal `metric`, nominal and interval alpha are given as well."""
    if ratings.empty:
        return Agreement(0, undefined="there are no ratings")
    pairable = ratings[ratings.duplicated(UNIT, keep=False)]
    result = Agreement(pairable.groupby(UNIT).ngroups, pooled=pairable["criterion"].nunique() > 1)
    if result.units == 0:
        return replace(result, undefined="nothing was rated by two or more people")
    if pairable["score"].nunique() == 1:
        return replace(result, undefined="all comparable scores are the same, so chance would agree as well")
    if result.units == 1:
        return replace(result, undefined="only one unit was rated by two or more people")
    weights = item_weights(item_count := pairable["item"].nunique())
    if metric == "interval":
        return replace(
            result,
            interval=float(compute_interval_alphas(pairable, np.ones((1, item_count)))[0]),
            interval_ci=percentile_interval(compute_interval_alphas(pairable, weights), item_count),
        )
    units = Units.pairable(pairable)
    return replace(
        result,
        nominal=units.alpha("nominal"),
        ordinal=units.alpha("ordinal"),
        interval=units.alpha("interval"),
        ordinal_ci=percentile_interval(units.ordinal_alphas(weights), item_count),
    )


def agreement_by(ratings: pd.DataFrame, column: str, metric: Level = "ordinal") -> dict[str, Agreement]:
    if column not in ratings:
        return {}
    return {str(name): agreement(rows, metric) for name, rows in ratings.groupby(column)}
