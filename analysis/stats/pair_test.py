"""The tests of one pair of conditions. The report, the planner and the benchmarks all run this class."""

from dataclasses import dataclass

import numpy as np

from analysis.quasi_f import Comparison, Estimates, Method
from analysis.stats.equivalence import EquivalenceTest
from analysis.table import Floats, Ints, Scale


@dataclass(frozen=True)
class Trials:
    """Who rates which item under which condition: one entry per trial."""

    participant: Ints
    item: Ints
    condition: Ints


@dataclass(frozen=True)
class PairResults(Estimates):
    """One value of each per run. Without a margin, the last two are NaN."""

    p_equivalence: Floats
    equivalence_se: Floats


class PairTest:
    def __init__(self, trials: Trials, a: int, b: int, scale: Scale, margin: float | None = None) -> None:
        """Raise `Undefined` if the design cannot support a test of condition `b` minus condition `a`."""
        self._rows = rows = np.isin(trials.condition, (a, b))
        columns = trials.participant[rows], trials.item[rows], (trials.condition[rows] == b) * 1
        self._comparison = Comparison(*columns)
        self._equivalence = EquivalenceTest(*columns, scale, margin) if margin else None

    @property
    def method(self) -> Method:
        return self._comparison.method

    def run(self, scores: Floats) -> PairResults:
        """Test each column of the (trials, runs) `scores`."""
        scores = scores[self._rows]
        estimates = self._comparison.estimate(scores)
        p = se = np.full_like(estimates.se, np.nan)
        if self._equivalence:
            equivalence = self._equivalence.run(scores, estimates)
            p, se = equivalence.p, equivalence.se
        return PairResults(estimates.difference, estimates.se, estimates.df, p, se)
