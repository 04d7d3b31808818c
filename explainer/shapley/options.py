"""The estimators' options and their limits. Imports neither numpy nor scipy, since the web process reads it."""

from numbers import Integral, Real
from typing import Literal, get_args

from xaistudy.errors import UserError

Method = Literal["adaptive", "exact", "priority", "monte_carlo"]

DEFAULT_TOLERANCE = 0.1
MAX_PLAYERS = 128
MAX_EXACT_PLAYERS = 20
# The surrogate's memory grows with the square of the coalitions it holds, and its time with the cube.
MAX_ADAPTIVE_EVALUATIONS = 4096


def check_options(players: int, method: str, budget: int | None, tolerance: float | None) -> None:
    """Raise UserError if `estimate` cannot work with these options."""
    if method not in get_args(Method):
        raise UserError(f"There is no estimator {method!r}: choose one of {', '.join(get_args(Method))}.")
    if not 1 <= players <= MAX_PLAYERS:
        raise UserError(f"Cannot estimate Shapley values of {players} regions: use from 1 to {MAX_PLAYERS}.")
    if tolerance is not None and method != "adaptive":
        raise UserError(f"The {method!r} estimator takes no tolerance: remove it, or use 'adaptive'.")
    if not isinstance(budget, Integral | None):
        raise UserError(f"The budget {budget!r} is not a whole number.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise UserError(f"The tolerance {tolerance!r} is not between 0 and 1: write 0.1 for a relative error of 10%.")
    if budget is None and method in ("priority", "monte_carlo"):
        raise UserError(f"The {method!r} estimator needs a budget: give one, or use 'adaptive'.")
    if budget is not None and budget <= players:
        raise UserError(f"A budget of {budget} is too small for {players} regions: give at least {players + 1}.")

    limit = evaluation_limit(players, method, budget)
    if method == "exact" and limit < 2**players:
        raise UserError(
            f"Exact values of {players} regions take {2**players:,} evaluations, more than the budget of {budget:,}: "
            "remove the budget, or use 'adaptive'."
        )
    if limit > 2**MAX_EXACT_PLAYERS:
        raise UserError(
            f"{limit:,} evaluations are too many (exact values stop at {MAX_EXACT_PLAYERS} regions): "
            "use fewer regions, or 'adaptive' with a tolerance."
        )
    if method == "adaptive" and MAX_ADAPTIVE_EVALUATIONS < limit < 2**players:
        raise UserError(
            f"A budget of {budget:,} is more than the 'adaptive' estimator can use: "
            f"give at most {MAX_ADAPTIVE_EVALUATIONS:,}."
        )


def evaluation_limit(players: int, method: str, budget: int | None) -> int:
    """The most coalitions that a run may evaluate."""
    coalitions = 1 << players
    if budget is None:
        budget = MAX_ADAPTIVE_EVALUATIONS if method == "adaptive" else coalitions
    return min(budget, coalitions)


def stopping_tolerance(method: str, budget: int | None, tolerance: float | None) -> float | None:
    """The estimated relative error at which a run stops, or None if it goes on to its limit."""
    if method == "adaptive" and budget is None and tolerance is None:
        return DEFAULT_TOLERANCE
    return tolerance


def fewest_to_stop(players: int) -> int:
    """No tolerance counts as met before this many evaluations: so few may all have missed a rare answer."""
    return max(64, 4 * players)


def expected_evaluations(players: int, method: str, budget: int | None, tolerance: float | None) -> int:
    """A rough forecast of the coalitions that a run will evaluate, for progress bars."""
    limit = evaluation_limit(players, method, budget)
    tolerance = stopping_tolerance(method, budget, tolerance)
    if tolerance is None:
        return limit
    # On recorded sentence games, error x evaluations is about constant, and near a quarter of players squared.
    return round(min(limit, max(fewest_to_stop(players), players**2 / 4 / tolerance)))
