"""shap's KernelExplainer and shapiq's estimators of Shapley values. They need what requirements.txt lists."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import shap
import shapiq.approximator
import torch

from benchmarks.estimators.contenders import COMPARED_BUDGETS, SHAP, SHAPLEIG
from benchmarks.estimators.runs import Contender, CountedGame
from explainer.shapley.coalitions import Coalitions, Floats

# Twice each compared budget, and enough in between to tell where the error passes 10%.
SHAP_BUDGETS = (64, 128, 256, 384, 512, 640, 768, 896, 1024)


def peers(seeds: int) -> list[Contender]:
    """shap, ProxySHAP, and shapiq's `SV_APPROXIMATORS`."""

    def peer(label: str, budgets: Sequence[int] = COMPARED_BUDGETS, **options: Any) -> Contender:
        estimator = partial(_from_shapiq, label.split(",")[0], options)
        return Contender(f"shapiq {label}", estimator, budgets, seeds)

    return [
        Contender(SHAP, _kernel_explainer, SHAP_BUDGETS, 2 * seeds),
        peer("KernelSHAP", pairing_trick=True),
        peer("LeverageSHAP"),
        peer("kADDSHAP", pairing_trick=True),
        peer("PolySHAP", max_order=2, pairing_trick=True),
        peer("OddSHAP"),
        peer("UnbiasedKernelSHAP", pairing_trick=True),
        peer("SVARM", pairing_trick=True),
        peer("PermutationSamplingSV"),
        peer("StratifiedSamplingSV"),
        peer("OwenSamplingSV"),
        peer("RegressionMSR, XGBoost", index="SV"),
        peer("RegressionMSR, LightGBM", index="SV", proxy_model="lightgbm"),
        peer("ProxySHAP", index="SV", max_order=1),
        peer("ProxySPEX", index="SV", max_order=1, hpo=False),
        peer("SPEX", [512], index="SV", max_order=1),  # it refuses the smaller budgets
        Contender(SHAPLEIG, _ShaplEIG(), COMPARED_BUDGETS[::-1], seeds=1),
    ]


def _kernel_explainer(game: CountedGame, budget: Any, seed: int) -> tuple[Floats, None]:
    np.random.seed(seed)  # noqa: NPY002 (shap draws from the global generator)
    explainer = shap.KernelExplainer(game, np.zeros((1, game.players)))
    # `nsamples` leaves out the empty and the full coalition.
    return explainer.shap_values(np.ones(game.players), nsamples=budget - 2, l1_reg=False, silent=True), None


def _from_shapiq(name: str, options: dict[str, Any], game: CountedGame, budget: Any, seed: int) -> tuple[Floats, None]:
    approximator = getattr(shapiq.approximator, name)(n=game.players, random_state=seed, **options)
    return _values(approximator, game, budget), None


class _ShaplEIG:
    """shapiq's Gaussian process, with the refit schedule that its manual gives for large budgets.

    A run of 512 takes over half a minute. But its choices do not depend on the budget, and its last fit starts afresh.
    So a smaller budget that follows a larger one is that last fit alone, on the first coalitions of the longer run.
    """

    def __init__(self) -> None:
        self._chosen: dict[tuple[str, int], Coalitions] = {}

    def __call__(self, game: CountedGame, budget: Any, seed: int) -> tuple[Floats, None]:
        approximator = shapiq.approximator.ShaplEIG(
            game.players, refit="decaying", show_progress=False, random_state=seed
        )
        chosen = self._chosen.get((game.name, seed))
        if chosen is not None and len(chosen) >= budget:
            design = torch.tensor(chosen[:budget], dtype=torch.float64)
            approximator.initial_design_size = budget - 1
            approximator._generate_design = lambda: (design[:-1], design[-1:])
        values = _values(approximator, game, budget)
        self._chosen[game.name, seed] = game.asked
        return values, None


def _values(approximator: Any, game: CountedGame, budget: int) -> Floats:
    result = approximator.approximate(budget=budget, game=game)
    return np.array([result[(player,)] for player in range(game.players)])
