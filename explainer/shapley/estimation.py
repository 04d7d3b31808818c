"""`estimate`: the one entry point to every estimator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explainer.shapley.adaptive import adaptive
from explainer.shapley.coalitions import Coalitions, Floats
from explainer.shapley.exact import exact
from explainer.shapley.ledger import Game, Ledger
from explainer.shapley.monte_carlo import monte_carlo
from explainer.shapley.options import Method, check_options, evaluation_limit, stopping_tolerance
from explainer.shapley.priority import priority

# (ledger, random numbers, tolerance) -> (values, standard errors)
Estimator = Callable[[Ledger, np.random.Generator, float | None], tuple[Floats, Floats]]

ESTIMATORS: dict[Method, Estimator] = {
    "adaptive": adaptive,
    "exact": exact,
    "priority": priority,
    "monte_carlo": monte_carlo,
}


@dataclass(frozen=True, eq=False)
class Estimate:
    """Shapley values, and the evaluations behind them."""

    values: Floats  # (players,), summing to v(all) - v(none)
    errors: Floats  # (players,) standard errors, zero when exact
    evaluations: int
    baseline: float  # v(none)
    coalitions: Coalitions  # (evaluations, players); the first two are the empty and the full one
    worths: Floats  # (evaluations,)


def estimate(
    game: Game,
    players: int,
    *,
    method: Method = "adaptive",
    budget: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    known: tuple[ArrayLike, ArrayLike] | None = None,
) -> Estimate:
    """Estimate the Shapley values of `game`, which maps booleans (coalitions, players) to one worth a row.

    The game is called in batches, and never twice for one coalition. `budget` counts every coalition, the empty
    and the full one included. `tolerance` is the estimated |error| / |values| at which "adaptive" stops; it is 10%
    if neither is given. `known` holds (coalitions, worths) from an earlier run: they count towards the budget,
    and those beyond it are left out.
    """
    check_options(players, method, budget, tolerance)
    tolerance, generator = stopping_tolerance(method, budget, tolerance), np.random.default_rng(seed)
    ledger = Ledger(game, players, evaluation_limit(players, method, budget), known)
    if tolerance is None and ledger.limit == 1 << players:
        method = "exact"
    values, errors = ESTIMATORS[method](ledger, generator, tolerance)
    return Estimate(values, errors, len(ledger), float(ledger.worths[0]), ledger.coalitions, ledger.worths)
