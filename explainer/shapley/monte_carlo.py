"""The paper's baseline: Kernel SHAP on coalitions drawn uniformly, without replacement."""

import numpy as np

from explainer.shapley.coalitions import Floats
from explainer.shapley.kernel_shap import kernel_shap_with_errors
from explainer.shapley.ledger import Ledger


def monte_carlo(ledger: Ledger, rng: np.random.Generator, tolerance: float | None) -> tuple[Floats, Floats]:
    while ledger.remaining:
        ledger.evaluate(rng.random((2 * ledger.limit, ledger.players)) < 0.5)
    return kernel_shap_with_errors(ledger)
