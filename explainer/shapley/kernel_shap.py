"""Kernel SHAP: Shapley values as a weighted regression on whichever coalitions were evaluated."""

import numpy as np

from explainer.shapley.coalitions import Coalitions, Floats, binomials
from explainer.shapley.ledger import Ledger
from explainer.shapley.options import MAX_ADAPTIVE_EVALUATIONS
from explainer.shapley.surrogate import Surrogate


def kernel_shap(coalitions: Coalitions, worths: Floats) -> Floats:
    """Least squares with weights (M - 1) / (C(M, s) s (M - s)) (Lundberg and Lee 2017, theorem 2).

    The first two rows are the empty and the full coalition. The values are an equal split of v(all) - v(none)
    plus deviations that sum to zero, so the constraint on their sum is exact.
    """
    players = coalitions.shape[1]
    share = (worths[1] - worths[0]) / players
    sizes = coalitions[2:].sum(axis=1)
    root_weights = np.sqrt((players - 1) / (binomials(players)[sizes] * sizes * (players - sizes)))
    design = coalitions[2:] - sizes[:, None] / players
    targets = worths[2:] - worths[0] - sizes * share
    deviations = np.linalg.lstsq(design * root_weights[:, None], targets * root_weights)[0]
    return np.asarray(share + deviations - deviations.mean())


def kernel_shap_with_errors(ledger: Ledger) -> tuple[Floats, Floats]:
    """The regression's values, and their root mean square distance from the true ones under the surrogate.

    The regression's own standard errors would miss its main error, the bias from the sizes never sampled.
    """
    values = kernel_shap(ledger.coalitions, ledger.worths)
    held = slice(MAX_ADAPTIVE_EVALUATIONS)
    surrogate = Surrogate(ledger.coalitions[held], ledger.worths[held])
    return values, np.hypot(surrogate.errors, values - surrogate.values)
