"""Importing and checking the function that a recipe names. It imports no torch, so that loading a study is quick."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from inspect import signature
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from xaistudy.errors import UserError


def import_function(name: str) -> Callable[..., Any]:
    """`name` is module:function or file.py:function."""
    module, _, inside = name.rpartition(":")
    try:
        function = attrgetter(inside)(_import_file(Path(module)) if module.endswith(".py") else import_module(module))
    except Exception as error:  # the user's module can raise anything
        raise UserError(f"model {name!r} cannot be imported: {type(error).__name__}: {error}") from error
    return check_function(function, name)


def check_function(function: object, name: str) -> Callable[..., Any]:
    if not callable(function):
        raise UserError(f"model {name!r} is not a function")
    try:
        with suppress(ValueError):  # a compiled function may not tell its signature
            signature(function, follow_wrapped=False).bind([], None)
    except TypeError as error:
        raise UserError(f"model {name!r} must take a list of images and a question ({error})") from None
    return function


def activations_hook(function: Any, name: str) -> Any:
    if not hasattr(function, "activations"):
        raise UserError(
            f"DFF needs a visual backbone, and {name} has no `activations` hook; "
            "add one, set backbone to a model such as facebook/dinov2-small, or use other regions"
        )
    return function.activations


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"xaistudy_model_{path.stem}", path)
    if not spec or not spec.loader:
        raise ImportError(path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:  # so that it can import its neighbours
        sys.path.append(folder)
    spec.loader.exec_module(module)
    return module
