"""The paper's priority sampling: Kernel SHAP on the coalitions of greatest weight."""

from math import comb

import numpy as np

from explainer.shapley.coalitions import Floats, coalitions_of_size, random_coalitions
from explainer.shapley.kernel_shap import kernel_shap_with_errors
from explainer.shapley.ledger import Ledger


def priority(ledger: Ledger, rng: np.random.Generator, tolerance: float | None) -> tuple[Floats, Floats]:
    """Take sizes 1, M - 1, 2, M - 2 and so on, each in random order, until the budget ends."""
    players = ledger.players
    for size in sorted(range(1, players), key=lambda size: min(size, players - size)):
        if comb(players, size) <= 2 * ledger.limit:
            ledger.evaluate(rng.permutation(coalitions_of_size(players, size)))
        else:
            while ledger.remaining:
                ledger.evaluate(random_coalitions(players, np.full(2 * ledger.limit, size), rng))
        if not ledger.remaining:
            break
    return kernel_shap_with_errors(ledger)
