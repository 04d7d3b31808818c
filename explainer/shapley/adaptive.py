"""The default estimator: fit a surrogate of the game, evaluate the batch that it learns most from, and repeat."""

import math

import numpy as np

from explainer.shapley.coalitions import Coalitions, Floats, all_coalitions, random_coalitions
from explainer.shapley.exact import exact
from explainer.shapley.ledger import Ledger
from explainer.shapley.options import MAX_ADAPTIVE_EVALUATIONS, fewest_to_stop
from explainer.shapley.surrogate import Surrogate

CANDIDATES = 1024
GROWTH = 0.15  # a batch adds this share of the evaluations so far
SMALLEST_BATCH = 16  # a model answers fewer pictures than this at a higher cost each
LARGEST_BATCH = 256
# Times the players. Two thirds of it are each player alone and each player missing. A kernel fitted to nothing else
# may take the game for flat, and spend the budget on more of the smallest and largest coalitions.
FIRST_BATCH = 3

# A relative error cannot be reached when the values are all but zero. Their length therefore counts as at least this
# share of the worths' range, and errors below float32's resolution of the worths are good enough.
NEGLIGIBLE_VALUES = 0.05
RESOLUTION = float(np.finfo(np.float32).eps)


def adaptive(ledger: Ledger, rng: np.random.Generator, tolerance: float | None) -> tuple[Floats, Floats]:
    while not ledger.complete:
        surrogate = Surrogate(ledger.coalitions, ledger.worths)
        wanted = np.inf if tolerance is None else _evaluations_wanted(ledger, surrogate, tolerance)
        if wanted <= len(ledger) or not ledger.remaining:
            return surrogate.values, surrogate.errors
        if len(ledger) >= MAX_ADAPTIVE_EVALUATIONS:
            break  # only a budget that covers every coalition allows more
        candidates = _candidates(ledger, rng)
        ledger.evaluate(surrogate.next_batch(candidates, min(_batch_size(ledger, wanted), len(candidates)), rng))
    return exact(ledger, rng, tolerance)


def _batch_size(ledger: Ledger, wanted: float) -> int:
    size = FIRST_BATCH * ledger.players if len(ledger) == 2 else min(GROWTH * len(ledger), wanted - len(ledger))
    size = int(np.clip(size, SMALLEST_BATCH, LARGEST_BATCH))
    return size if size + SMALLEST_BATCH <= ledger.remaining else ledger.remaining


def _evaluations_wanted(ledger: Ledger, surrogate: Surrogate, tolerance: float) -> float:
    """How many evaluations the tolerance calls for, if the error falls in inverse proportion to them."""
    length = max(math.hypot(*surrogate.values), NEGLIGIBLE_VALUES * np.ptp(ledger.worths))
    allowed = max(tolerance * length, RESOLUTION * np.abs(ledger.worths).max())
    excess = math.hypot(*surrogate.errors) / allowed if allowed else 0.0
    return max(excess * len(ledger), fewest_to_stop(ledger.players))


def _candidates(ledger: Ledger, rng: np.random.Generator) -> Coalitions:
    """Unseen coalitions to choose from.

    Every size is drawn equally often, since each has the same total weight in the values. Each comes with its
    complement, since the difference of the two cancels the interactions of even order.
    """
    players = ledger.players
    drawn = random_coalitions(players, rng.integers(1, players, CANDIDATES), rng)
    candidates = np.stack([drawn, ~drawn], axis=1).reshape(-1, players)
    if 1 << players <= MAX_ADAPTIVE_EVALUATIONS:  # the last few of a small game would take long to draw
        candidates = np.vstack([candidates, rng.permutation(all_coalitions(players))])
    return ledger.unseen(candidates)[:CANDIDATES]
