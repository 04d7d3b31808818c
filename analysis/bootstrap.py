"""Seeded bootstrap intervals that resample whole items, since the ratings of one item are not independent."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtrit

from analysis.table import Floats, Interval

RESAMPLES = 2000
SEED = 0
MIN_ITEMS = 5
"""Fewer items have too few distinct resamples to give a 95% interval."""


@lru_cache(maxsize=2)
def item_weights(items: int) -> Floats:
    """(resamples, items): how often each resample draws each item."""
    generator = np.random.default_rng(SEED)
    weights = generator.multinomial(items, np.full(items, 1 / items), RESAMPLES).astype(float)
    weights.flags.writeable = False
    return weights


def percentile_interval(estimates: Floats, items: int) -> Interval | None:
    """The expanded percentile interval, whose tails are those of Student's t: the plain one is too narrow.

    None when the items are too few, or when the statistic is undefined in more than 5% of the resamples.
    """
    defined = estimates[np.isfinite(estimates)]
    if items < MIN_ITEMS or len(defined) < 0.95 * len(estimates):
        return None
    tail = ndtr(stdtrit(items - 1, 0.025) * np.sqrt(items / (items - 1)))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return float(low), float(high)
