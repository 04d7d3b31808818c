"""Image + question -> explanation.

The exports are lazy because the web process imports this package and must not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xaistudy.errors import UserError

if TYPE_CHECKING:
    from explainer.captioners import load_model
    from explainer.pipeline import explain

__all__ = ["UserError", "explain", "load_model"]

_MODULES = {"explain": "pipeline", "load_model": "captioners"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
