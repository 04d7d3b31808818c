"""What the sentence game and the region methods need of a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from explainer.captioners.options import Family, ModelOptions
from xaistudy.errors import UserError


@dataclass
class Sight:
    """A batch of pictures. The first question about it leaves the vision tower's output here for the others."""

    pictures: Sequence[Image.Image] | torch.Tensor
    """As a tensor: uint8 (pictures, 3, height, width) on the model's device."""
    features: Any = None

    def __len__(self) -> int:
        return len(self.pictures)

    def images(self) -> list[Image.Image]:
        if isinstance(self.pictures, torch.Tensor):
            return [Image.merge("RGB", list(map(Image.fromarray, bands))) for bands in self.pictures.cpu().numpy()]
        return list(self.pictures)

    def only(self, rows: list[int]) -> "Sight":
        pictures = self.pictures
        return Sight(pictures[rows] if isinstance(pictures, torch.Tensor) else [pictures[row] for row in rows])


WordScorer = Callable[[Sight], NDArray[np.float64]]
"""Pictures -> (pictures, words): the probability of each word of one answer, given the words before it."""


class Captioner(ABC):
    family: Family
    options: ModelOptions
    revision = ""
    precision = ""
    """Of the answers to masked pictures."""
    device = torch.device("cpu")
    batch_size = 32
    shares_vision = False
    """Whether a further question about a Sight costs much less than the first."""

    @property
    def name(self) -> str:
        return self.options.model

    @abstractmethod
    def answer(self, photo: Image.Image, question: str | None = None) -> str:
        """The answer that people are shown: the model as published, in float32, on this photo alone."""

    @abstractmethod
    def reply(self, sight: Sight, question: str | None) -> list[str]:
        """One answer per picture, on the tuned path."""

    @abstractmethod
    def activations(self, photo: Image.Image) -> NDArray[np.float32]:
        """A late layer of the visual backbone as (rows, columns, channels), spanning the whole photo."""

    def word_scorer(self, photo: Image.Image, question: str | None) -> WordScorer:
        """For the words of `answer(photo, question)`."""
        raise UserError(f"maps per word need a model's probabilities, which {self.name} does not give; leave out words")

    def check_question(self, question: str | None) -> None:
        self.family.check_question(self.name, question)

    def generate(self, images: Sequence[Image.Image], question: str | None = None) -> list[str]:
        """One answer per image, on the tuned path."""
        self.check_question(question)
        answers: list[str] = []
        self.in_batches(len(images), lambda rows: answers.extend(self.reply(Sight(images[rows]), question)))
        return answers

    def in_batches(self, count: int, work: Callable[[slice], object]) -> None:
        """Call `work` on slices of `count` rows, and halve their size for good whenever memory runs out."""
        start = 0
        while start < count:
            size = min(self.batch_size, count - start)
            try:
                work(slice(start, start + size))
            except (MemoryError, RuntimeError) as error:
                out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(
                    error
                )
                if size == 1 or not out_of_memory:
                    raise
                self.batch_size = size // 2
            else:
                start += size

    def using(self, options: ModelOptions) -> Self:
        """The same weights, decoded under other options."""
        if options == self.options:
            return self
        other = copy.copy(self)
        other.options = options
        return other
