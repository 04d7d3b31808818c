"""The models that get explained: one adapter per model family."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explainer.captioners.options import DEFAULT_MODEL, FAMILIES, Family, ModelOptions, split_function_name
from explainer.hub import Checkpoint, locate, locate_function
from xaistudy.errors import UserError

if TYPE_CHECKING:
    from explainer.captioners.base import Captioner


def locate_model(options: ModelOptions, revision: str | None = None) -> tuple[Checkpoint, Family]:
    """Find a model and check that it can be explained, without loading it."""
    name = options.model
    if split_function_name(name):
        return locate_function(name, revision), FAMILIES["function"]
    checkpoint = locate(name, revision)
    if checkpoint.architecture in FAMILIES:
        return checkpoint, FAMILIES[checkpoint.architecture]
    if "vision_config" in checkpoint.config or options.remote_code:
        return checkpoint, FAMILIES["chat"]
    if "auto_map" in checkpoint.config:
        raise UserError(f"model {name!r} comes with its own code; if you trust it, set remote_code")
    raise UserError(
        f"model {name!r} is a {checkpoint.architecture}, which cannot be explained; "
        "use BLIP, an image-text-to-text chat model, or wrap it in a function and name that as module:function"
    )


def load_model(
    name: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    revision: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    **options: Any,
) -> "Captioner":
    """Load a model, by default on the GPU if there is one and in the device's best precision.

    `name` is a hub name, a folder, or module:function. `options` are beams, max_tokens, tiles and remote_code.
    """
    name = str(Path(name).expanduser()) if str(name).startswith("~") else str(name)
    parsed = ModelOptions.parse(options | {"model": name})
    checkpoint, family = locate_model(parsed, revision)
    module, _, adapter = family.adapter.partition(".")
    load = getattr(import_module(f"{__name__}.{module}"), adapter).load
    captioner: Captioner = load(checkpoint, parsed, device=device, precision=precision)
    return captioner
