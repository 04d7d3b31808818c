"""Pearson's coefficient with a standard error that treats both participants and items as samples.

The variance of Fisher's z is by item + by participant - by trial, each from a delete-one-cluster jackknife
(MacKinnon, Nielsen and Webb 2023). The degrees of freedom follow the number of clusters that carry the variation of
the measure: 4 wrong answers among 40 are a sample of about 4.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.least_squares import indicators
from analysis.stats.clustering import count_effective_clusters
from analysis.table import Floats, Ints, renumber

MIN_DF = 1.5
"""Fewer degrees of freedom mean that one or two clusters carry the whole correlation."""
_MAX_R = 1 - 1e-12


@dataclass(frozen=True)
class CorrelationEstimates:
    """One value of each per run. `se` is NaN where the ratings cannot support a test, and `r` where one is constant."""

    r: Floats
    se: Floats
    """Of Fisher's z."""
    df: Floats

    @property
    def p(self) -> Floats:
        p: Floats = 2 * stdtr(self.df, -np.abs(_transform_to_z(self.r)) / self.se)
        return p

    @property
    def interval(self) -> Floats:
        """(2, runs): the 95% interval."""
        interval: Floats = np.tanh(_transform_to_z(self.r) + np.array([[-1], [1]]) * stdtrit(self.df, 0.975) * self.se)
        return interval


def estimate_correlation(participant: Ints, item: Ints, measure: Floats, scores: Floats) -> CorrelationEstimates:
    """Correlate each column of the (ratings, runs) `measure` with that of `scores`. Levels are numbered from 0."""
    x, y = (_standardize(values) for values in (measure, scores))
    moments = [np.ones_like(x), x, y, x * x, y * y, x * y]
    totals = np.array([moment.sum(axis=0) for moment in moments])
    r = _compute_r(totals)
    variances = []
    for cluster in item, participant, renumber(participant * (item.max() + 1) + item):
        summing = indicators(cluster).T
        deleted = _transform_to_z(_compute_r(totals[:, None] - np.array([summing @ moment for moment in moments])))
        variances.append(((deleted - _transform_to_z(r)) ** 2).sum(axis=0) * (1 - 1 / len(deleted)))
    by_item, by_participant, by_trial = variances
    by_item = np.maximum(by_item, _estimate_pooled_variance(item, x, y, r))
    # Neither sample's variance component is negative.
    parts = np.maximum([by_item, by_participant], by_trial)
    variance = parts.sum(axis=0) - by_trial
    dfs = np.array([count_effective_clusters(cluster, x) - 1 for cluster in (item, participant)])
    testable = (dfs[0] >= MIN_DF) & (participant.max() > 0) & (variance > 0)
    dfs = dfs.clip(min=1)
    df = np.maximum(variance**2 / (parts**2 / dfs).sum(axis=0).clip(min=1e-300), dfs.min(axis=0))
    return CorrelationEstimates(r, np.where(testable, np.sqrt(variance), np.nan), df.clip(max=dfs[0]))


def _estimate_pooled_variance(item: Ints, x: Floats, y: Floats, r: Floats) -> Floats:
    """Return the variance of Fisher's z if all items vary alike. `x` and `y` are standardized.

    It is a floor for the jackknife, which sees no variation if the few items with wrong answers are all at a ceiling.
    """
    summing = indicators(item).T
    item_variance = ((summing @ (y - r * x)) ** 2).sum(axis=0) / (np.bincount(item) ** 2).sum()
    variance: Floats = ((summing @ x) ** 2).sum(axis=0) * item_variance / (len(x) * (1 - r**2).clip(min=1e-12)) ** 2
    return variance


def _standardize(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    standardized: Floats = centred / np.where(spread > 1e-10 * np.abs(values).max(axis=0), spread, np.inf)
    return standardized


def _compute_r(sums: Floats) -> Floats:
    """Return the coefficient from the sums of 1, x, y, x * x, y * y and x * y of standardized values."""
    n, x, y, xx, yy, xy = sums
    var_x, var_y = n * xx - x * x, n * yy - y * y
    varies = np.minimum(var_x, var_y) > 1e-9 * n * n
    r: Floats = (n * xy - x * y) / np.sqrt(np.where(varies, var_x * var_y, np.nan))
    return r.clip(-1, 1)


def _transform_to_z(r: Floats) -> Floats:
    z: Floats = np.arctanh(r.clip(-_MAX_R, _MAX_R))
    return z
