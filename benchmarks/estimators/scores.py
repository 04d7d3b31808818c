"""Summing up runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.estimators.runs import Run

Results = dict[str, dict[int | None, list[Run]]]  # by estimator, then by budget


def grouped(runs: Iterable[Run]) -> Results:
    results: Results = {}
    for run in runs:
        results.setdefault(run.estimator, {}).setdefault(run.budget, []).append(run)
    return results


def errors_by_game(runs: Sequence[Run]) -> dict[str, float]:
    """The root mean square of the relative error over the seeds."""
    squares = defaultdict(list)
    for run in runs:
        squares[run.game].append(run.error**2)
    return {game: float(np.sqrt(np.mean(each))) for game, each in squares.items()}


def error_of(runs: Sequence[Run]) -> float:
    return float(np.mean(list(errors_by_game(runs).values())))


def mean_of(field: str, runs: Sequence[Run]) -> float:
    return float(np.mean([getattr(run, field) for run in runs]))


def budget_for(error: float, by_budget: dict[int | None, list[Run]]) -> float:
    """The fixed budget at which the mean error first falls to `error`, interpolated on logarithmic scales.

    NaN if the budgets that were run do not enclose it.
    """
    curve = [(budget, mean_of("error", by_budget[budget])) for budget in sorted(filter(None, by_budget))]
    for (small, above), (large, below) in pairwise(curve):
        if above > error >= below:
            return float(small * (large / small) ** (np.log(above / error) / np.log(above / below)))
    return np.nan
