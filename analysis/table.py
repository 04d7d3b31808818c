"""The tidy table, one row per rating, and the scale that gives its scores a meaning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

COLUMNS = ["participant", "item", "condition", "criterion", "score"]

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Interval = tuple[float, float]
Best = Literal["low", "high"]

SIGNIFICANCE = 0.05
MOST_POINTS = 11
"""The most whole numbers of a discrete scale. A wider scale is continuous."""
HALF_STEP = 0.5
CONTINUOUS = 0


class Undefined(Exception):
    """A statistic that these ratings do not determine. The message is the reason that the report gives."""


@dataclass(frozen=True)
class Scale:
    low: int
    high: int
    best: Best
    labels: tuple[str, ...] = ()
    """One for each whole number from `low` to `high`, or none."""
    assumed: bool = False
    """Nobody has said which end is best, so `best` is the paper's."""
    step: float = 1
    """The distance between neighbouring scores: 1, HALF_STEP or CONTINUOUS. Scores are floats unless it is 1."""

    @property
    def is_continuous(self) -> bool:
        """Whether any number from `low` to `high` is a score, as on a slider. Such a scale has no `points`."""
        return self.step == CONTINUOUS

    @property
    def points(self) -> list[float]:
        """Every possible score, ascending. Whole numbers are ints, so that they print without a decimal point."""
        if self.is_continuous:
            raise ValueError("a continuous scale has no points; check is_continuous first")
        values = (self.low + index * self.step for index in range(round((self.high - self.low) / self.step) + 1))
        return [int(value) if value % 1 == 0 else value for value in values]

    @property
    def sign(self) -> int:
        """Multiplying a score by this makes larger mean better."""
        return 1 if self.best == "high" else -1

    @property
    def best_score(self) -> int:
        return self.high if self.best == "high" else self.low

    @property
    def worst_score(self) -> int:
        return self.low if self.best == "high" else self.high

    @property
    def best_first(self) -> list[float]:
        """The points from the best to the worst. Of a continuous scale, its two ends."""
        return [self.best_score, self.worst_score] if self.is_continuous else self.points[:: -self.sign]

    @property
    def direction(self) -> str:
        return f"{self.best_score} is {'taken to be ' * self.assumed}best"

    def label(self, score: float) -> str:
        number = f"{score:g}"
        name = self.labels[int(score) - self.low] if self.labels and score % 1 == 0 else ""
        return f"{number} {name}" if name and name != number else number


def codes(column: pd.Series[str]) -> Ints:
    """Number the values in sorted order, so that no result depends on the order of the rows."""
    return np.asarray(pd.factorize(column, sort=True)[0], dtype=np.intp)


def renumber(levels: Ints) -> Ints:
    """Close the gaps that a subset leaves in the numbers."""
    return np.unique(levels, return_inverse=True)[1]
