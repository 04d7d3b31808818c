"""Our estimators as contenders, and the names and budgets that the tables and plots look for."""

import zlib
from functools import partial
from pathlib import Path

from benchmarks.estimators.runs import Contender, CountedGame
from explainer import shapley
from explainer.shapley.coalitions import Floats
from explainer.shapley.options import Method

SHAP = "shap KernelExplainer"
SHAPLEIG = "shapiq ShaplEIG"
METHODS: tuple[Method, ...] = ("adaptive", "priority", "monte_carlo")
COMPARED_BUDGETS = (64, 128, 256, 512)
BUDGETS = (32, *COMPARED_BUDGETS)


def ours(method: Method, seeds: int) -> Contender:
    source = b"".join(path.read_bytes() for path in sorted(Path(shapley.__file__).parent.glob("*.py")))
    budgets = (*BUDGETS, None) if method == "adaptive" else BUDGETS
    return Contender(method, partial(_estimate, method), budgets, seeds, version=f"{zlib.crc32(source):08x}")


def _estimate(method: Method, game: CountedGame, budget: int | None, seed: int) -> tuple[Floats, Floats]:
    result = shapley.estimate(game, game.players, method=method, budget=budget, seed=seed)
    return result.values, result.errors
