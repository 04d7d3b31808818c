"""Correlations of the scores with a measure of the answer or of the explanation."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from analysis.least_squares import indicators
from analysis.stats.correlation import estimate_correlation
from analysis.table import Floats, Interval, Ints, codes

MIN_ITEMS = 5
"""For an interval and a test."""


@dataclass(frozen=True)
class Measure:
    label: str
    sign: int
    """Multiplying the measure by this makes larger mean better."""
    absent: str
    """Why a rating may lack it."""


_NO_CURVES = "no rated explanation has deletion and insertion curves"
QUALITY = {
    "bleu": Measure("BLEU", 1, "no rated item has references"),
    "similarity": Measure("Sentence-BERT", 1, "no rated answer has a similarity to references"),
    "vqa_accuracy": Measure("VQA accuracy", 1, "no rated item has VQA's ten answers"),
}
FAITHFULNESS = {
    "deletion": Measure("Deletion area", -1, _NO_CURVES),
    "insertion": Measure("Insertion area", 1, _NO_CURVES),
}
MEASURES = QUALITY | FAITHFULNESS


@dataclass(frozen=True)
class Correlation:
    n: int
    items: int
    pearson: float | None = None
    pearson_ci: Interval | None = None
    spearman: float | None = None
    spearman_ci: Interval | None = None
    spearman_p: float | None = None
    undefined: str | None = None
    untested: str | None = None
    """Why a coefficient has no interval and no p-value."""
    conditions: tuple[str, ...] = ()
    """Those whose ratings have the measure."""


def correlate(ratings: pd.DataFrame, measure: str, *, within_conditions: bool = False) -> Correlation:
    """Correlate over single ratings, as in the paper. The intervals allow for other items and other participants.

    `within_conditions` subtracts each condition's mean value or rank, so that a condition that is ahead on both the
    measure and the scores cannot cause a correlation.
    """
    known = ratings[ratings[measure].notna()] if measure in ratings else ratings[:0]
    if known.empty:
        return Correlation(0, 0, undefined="there are no ratings" if ratings.empty else MEASURES[measure].absent)
    participant, item, groups = (codes(known[name]) for name in ("participant", "item", "condition"))
    groups *= within_conditions
    result = Correlation(len(known), int(item.max()) + 1, conditions=tuple(sorted(set(known["condition"]))))
    values = known[[measure, "score"]].to_numpy(float)
    centred = _centre_within(values, groups)
    constant = np.abs(centred).max(axis=0) <= 1e-10 * np.abs(values).max(axis=0)
    scope = " of a condition" if groups.any() else ""
    if constant[0]:
        return replace(result, undefined=f"the measure is the same for every rating{scope}")
    if constant[1]:
        return replace(result, undefined=f"all scores{scope} are the same")
    if result.items < 3:
        return replace(result, undefined="it takes at least three items")
    x, y = np.stack([centred, rank_within(values, groups)], axis=2).swapaxes(0, 1)
    estimates = estimate_correlation(participant, item, x, y)
    result = replace(result, pearson=float(estimates.r[0]), spearman=float(estimates.r[1]))
    if participant.max() == 0:
        return replace(result, untested="it takes at least two participants")
    if result.items < MIN_ITEMS or np.isnan(estimates.se[1]):
        return replace(result, untested="too few items or participants differ from the rest")
    pearson_ci, spearman_ci = (None if np.isnan(low) else (low, high) for low, high in estimates.interval.T.tolist())
    return replace(result, pearson_ci=pearson_ci, spearman_ci=spearman_ci, spearman_p=float(estimates.p[1]))


def rank_within(values: Floats, groups: Ints) -> Floats:
    """Return the mid-ranks in each column of the (ratings, columns) `values`, less the mean rank of their group."""
    return _centre_within(rankdata(values, axis=0), groups)


def _centre_within(values: Floats, groups: Ints) -> Floats:
    centred: Floats = values - (indicators(groups).T @ values / np.bincount(groups)[:, None])[groups]
    return centred
