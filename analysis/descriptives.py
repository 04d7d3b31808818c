"""The distribution of scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.table import Scale


@dataclass(frozen=True)
class Distribution:
    n: int
    mean: float | None
    sd: float | None
    median: float | None
    counts: list[int]
    """From the lowest score to the highest. Empty on a continuous scale."""
    quantiles: list[float]
    """The minimum, the three quartiles and the maximum. Empty without ratings."""


def describe(scores: pd.Series[float], scale: Scale) -> Distribution:
    values, n = scores.to_numpy(float), len(scores)
    return Distribution(
        n=n,
        mean=float(values.mean()) if n else None,
        sd=float(values.std(ddof=1)) if n > 1 else None,
        median=float(np.median(values)) if n else None,
        counts=[] if scale.is_continuous else [int((values == point).sum()) for point in scale.points],
        quantiles=np.quantile(values, np.linspace(0, 1, 5)).tolist() if n else [],
    )


def by_condition(ratings: pd.DataFrame, conditions: Iterable[str], scale: Scale) -> dict[str, Distribution]:
    return {name: describe(ratings["score"][ratings["condition"] == name], scale) for name in conditions}
