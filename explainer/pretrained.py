"""Loading transformers' weights: quietly, in float32, and whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers.utils import logging

from explainer.hub import Checkpoint
from xaistudy.errors import UserError


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Silence transformers' reports while `name` loads, and turn its refusals into a UserError."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"model {name!r} cannot be loaded: {cause}") from error
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


def load_pretrained(
    architecture: Any, checkpoint: Checkpoint, *, remote_code: bool = False, unused: str | None = None, **settings: Any
) -> Any:
    """Weights whose names start with `unused` may be absent. `settings` go to `from_pretrained`."""
    with loading(checkpoint.name):
        model, report = architecture.from_pretrained(
            checkpoint.name,
            revision=checkpoint.revision,
            dtype=torch.float32,
            trust_remote_code=remote_code,
            output_loading_info=True,
            **settings,
        )
    # transformers fills missing weights with random numbers and carries on.
    if missing := sorted(key for key in report["missing_keys"] if not (unused and key.startswith(unused))):
        raise UserError(f"model {checkpoint.name!r} lacks {len(missing)} of its weights, such as {missing[0]}")
    return model
