"""Variance estimates that cluster by participant and by item (Cameron, Gelbach and Miller 2011)."""

import numpy as np

from analysis.least_squares import indicators
from analysis.table import Floats, Ints, renumber


def count_effective_clusters(cluster: Ints, weights: Floats) -> Floats:
    """Return how many clusters of equal weight would estimate the variance of sum(weights * scores) as precisely.

    `weights` is (rows,) or (rows, runs). The count is Satterthwaite's, from each cluster's sum of squared weights.
    """
    shares = indicators(cluster).T @ weights**2
    count: Floats = shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0).clip(min=1e-300)
    return count


class ClusteredVariance:
    """The variance of a weighted difference between two conditions: by participant + by item - by rating.

    The residuals are taken from the condition means alone. The weights cancel the participant and item effects that
    they contain, and fitting those effects would absorb most of the noise of a sparse design.
    """

    def __init__(self, participant: Ints, item: Ints, condition: Ints, weights: Floats) -> None:
        self._weights, self._condition = weights, renumber(condition)
        self._samples = [indicators(participant).T, indicators(item).T]
        self.cluster_count = min(
            float(count_effective_clusters(sample, weights * (self._condition == level)))
            for sample in (participant, item)
            for level in range(self._condition.max() + 1)
        )
        """The smallest effective number of participants or items under one condition."""

    def estimate(self, scores: Floats) -> Floats:
        """Return one variance for each column of the (ratings, runs) `scores`. It can be negative."""
        means = indicators(self._condition).T @ scores / np.bincount(self._condition)[:, None]
        terms = self._weights[:, None] * (scores - means[self._condition])
        clustered = sum(((sample @ terms) ** 2).sum(axis=0) for sample in self._samples)
        variance: Floats = (clustered - (terms**2).sum(axis=0)) * self.cluster_count / (self.cluster_count - 1)
        return variance
