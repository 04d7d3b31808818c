"""Exact Shapley values, from every coalition."""

import numpy as np

from explainer.shapley.coalitions import Floats, all_coalitions, shapley_weights
from explainer.shapley.ledger import Ledger


def exact(ledger: Ledger, rng: np.random.Generator, tolerance: float | None) -> tuple[Floats, Floats]:
    ledger.evaluate(all_coalitions(ledger.players))
    gains = ledger.worths - ledger.worths[0]
    return gains @ shapley_weights(ledger.coalitions), np.zeros(ledger.players)
