"""Two one-sided tests that a difference lies within a margin, for scores on a bounded scale.

The observed standard error is too small for this test in two ways, both worst near an end of the scale:

- Scores vary more as their mean moves away from the end, so a sample that understates the gap also understates its
  variance. Each test therefore rescales the variance to the means of its own null hypothesis, as a score test does.
- A failure on a rare item moves the true mean, and leaves no trace in a sample without such an item. By the rule of
  three, n items cannot exclude a failure rate of 3 / n. The standard error has a floor at which the test allows for
  that share of items scoring at the far end of the scale. At a ceiling the same holds for participants.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.quasi_f import Estimates
from analysis.table import SIGNIFICANCE, Floats, Ints, Scale

CEILING_SHARE = 0.5
"""A condition is at a ceiling when more than this share of its ratings are at one end of the scale."""
END_WIDTH = 0.1
"""The share of the scale's range that counts as an end: one point of a discrete scale, and a tenth of a slider."""


@dataclass(frozen=True)
class Equivalence:
    """One value of each per run."""

    p: Floats
    """The larger of the two one-sided p-values."""
    se: Floats
    """The standard error of that test."""


class EquivalenceTest:
    def __init__(self, participant: Ints, item: Ints, second: Ints, scale: Scale, margin: float) -> None:
        """`second` is 1 for ratings of the second condition and 0 for those of the first."""
        self._conditions, self._scale, self._margin = [second == 0, second == 1], scale, margin
        self._participant_count, self._item_count = (
            min(len(np.unique(sample[rows])) for rows in self._conditions) for sample in (participant, item)
        )

    def run(self, scores: Floats, estimates: Estimates) -> Equivalence:
        """Test the `estimates` of the (ratings, runs) `scores`."""
        width = self._scale.high - self._scale.low
        positions = [(scores[rows] - self._scale.low) / width for rows in self._conditions]
        end_shares = [(distance < END_WIDTH).mean(axis=0) for part in positions for distance in (part, 1 - part)]
        at_ceiling = np.max(end_shares, axis=0) > CEILING_SHARE
        sample_size = np.where(at_ceiling, min(self._item_count, self._participant_count), self._item_count)
        means = np.array([part.mean(axis=0) for part in positions])
        failure_size = width * (0.5 + np.abs(means.mean(axis=0) - 0.5))
        floor = failure_size * -np.log(SIGNIFICANCE) / sample_size / stdtrit(estimates.df, 1 - SIGNIFICANCE)
        sides = np.array([[-1], [1]])
        distances = self._margin - sides * estimates.difference
        ratios = [self._compute_variance_ratio(means, shift) for shift in sides * distances.clip(min=0) / width]
        se = np.maximum(estimates.se * np.sqrt(ratios), floor)
        p = np.where(estimates.se > 0, stdtr(estimates.df, -distances / se), np.nan)
        return Equivalence(p.max(axis=0), np.where(p[0] > p[1], se[0], se[1]))

    def _compute_variance_ratio(self, means: Floats, shift: Floats) -> Floats:
        """Return the factor, at least 1, by which the variance grows if second minus first grows by `shift`.

        `means` is (2, runs), on a scale from 0 to 1, where a score's variance is proportional to mean * (1 - mean).
        Either condition may be the one that moves, so the larger factor counts.
        """
        shares = np.array([1 / rows.sum() for rows in self._conditions])
        candidates = np.array([means, [means[0] - shift, means[1]], [means[0], means[1] + shift]]).clip(0, 1)
        variances = shares @ (candidates * (1 - candidates))
        ratio: Floats = variances.max(axis=0) / variances[0].clip(min=1e-12)
        return ratio
