"""Shapley values of any cooperative game, from as few of its coalitions as possible.

The exports are lazy, so that `explainer.shapley.options` can be imported without numpy or scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explainer.shapley.estimation import Estimate, estimate
    from explainer.shapley.ledger import Game

__all__ = ["Estimate", "Game", "estimate"]

_MODULE_OF = {"Estimate": "estimation", "Game": "ledger", "estimate": "estimation"}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
