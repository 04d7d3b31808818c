"""Any Python function f(images, question) -> answers, as a model.

If it has an attribute `activations`, a function from an image to (rows, columns, channels), DFF uses that.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from explainer.captioners.base import Captioner, Sight
from explainer.captioners.options import FAMILIES, ModelOptions
from explainer.captioners.user_function import activations_hook, check_function, import_function
from explainer.hub import Checkpoint
from xaistudy.errors import UserError

AnswerFunction = Callable[[list[Image], str | None], Sequence[str]]


class FunctionCaptioner(Captioner):
    family = FAMILIES["function"]

    def __init__(self, function: AnswerFunction, options: ModelOptions | None = None, revision: str = "") -> None:
        named = function if hasattr(function, "__name__") else type(function)
        name = f"{named.__module__}:{named.__name__.strip('<>')}"
        self.function, self.revision = check_function(function, name), revision
        self.options = options or ModelOptions.parse({"model": name})

    @classmethod
    def load(cls, checkpoint: Checkpoint, options: ModelOptions, **hardware: Any) -> Self:
        return cls(import_function(checkpoint.name), options, checkpoint.revision)

    def answer(self, photo: Image, question: str | None = None) -> str:
        return self.reply(Sight([photo]), question)[0]

    def reply(self, sight: Sight, question: str | None) -> list[str]:
        returned = self.function(sight.images(), question or None)
        answers = list(returned) if isinstance(returned, Iterable) and not isinstance(returned, str) else []
        if len(answers) != len(sight) or not all(isinstance(answer, str) for answer in answers):
            raise UserError(f"{self.name} must return a list with one string per image, not {returned!r:.60}")
        return answers

    def activations(self, photo: Image) -> NDArray[np.float32]:
        grid = np.asarray(activations_hook(self.function, self.name)(photo), dtype=np.float32)
        if grid.ndim != 3 or not grid.size or not np.isfinite(grid).all():
            raise UserError(f"{self.name}.activations must return finite (rows, columns, channels), not {grid.shape}")
        stretch = np.log(grid.shape[1] / grid.shape[0])
        if min(abs(stretch), abs(stretch - np.log(photo.width / photo.height))) > np.log(2):
            raise UserError(
                f"{self.name}.activations returned {grid.shape}, whose rows and columns are neither a square nor "
                "the photo's shape; put the channels last"
            )
        return grid
