"""Regions: the players of the sentence game."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

if TYPE_CHECKING:
    from explainer.captioners.base import Captioner

FULL = 255


@dataclass(frozen=True)
class Subject:
    """What a region method can draw on."""

    picture: Image
    model: "Captioner | None" = None
    given: bytes | None = None
    """The photo's own masks or boxes, from `files.read_given`."""


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions may overlap, none is empty, and together they cover the picture."""

    shading: NDArray[np.uint8]
    """(regions, height, width): zero outside a region, and inside it its intensity, which peaks at FULL."""
    has_leftover: bool = False
    """Whether the last region is the pixels that no other covers."""

    @classmethod
    def covering(cls, shading: NDArray[np.uint8]) -> Self:
        """Drop the empty regions and add the leftover if there is one (the paper's section 3.2.2.1)."""
        shading = shading[shading.any(axis=(1, 2))]
        leftover = shading.max(axis=0, keepdims=True, initial=0) == 0
        if not leftover.any():
            return cls(shading)
        return cls(np.concatenate([shading, leftover * np.uint8(FULL)]), has_leftover=True)

    @classmethod
    def from_labels(cls, labels: NDArray[np.integer[Any]], limit: int) -> Self:
        """One region per label of (height, width). If there are more than `limit`, the smallest become the leftover."""
        names, areas = np.unique(labels, return_counts=True)
        if len(names) > limit:
            names = np.sort(names[np.argsort(-areas, kind="stable")[: limit - 1]])
        return cls.covering((labels == names[:, None, None]) * np.uint8(FULL))

    @classmethod
    def from_npz(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content))
        return cls(arrays["shading"], bool(arrays["has_leftover"]))

    def to_npz(self) -> bytes:
        return pack_arrays(shading=self.shading, has_leftover=self.has_leftover)

    def __len__(self) -> int:
        return len(self.shading)

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """(regions, height, width)"""
        return self.shading > 0

    @cached_property
    def areas(self) -> NDArray[np.float64]:
        """(regions,): each one's share of the pixels."""
        return np.array([np.count_nonzero(mask) / mask.size for mask in self.masks])

    @property
    def names(self) -> list[str]:
        numbers = [str(number) for number in range(1, len(self) + 1)]
        return [*numbers[:-1], "leftover"] if self.has_leftover else numbers

    def disjoint(self) -> "Regions":
        """Give each shared pixel to the region that is most intense there, or else the smallest (section 4.4.2)."""
        by_area = np.argsort(self.areas, kind="stable")
        owner = by_area[self.shading[by_area].argmax(axis=0)]
        shading = self.shading * (owner == np.arange(len(self))[:, None, None])
        return Regions.covering(shading[:-1] if self.has_leftover else shading)


def pack_arrays(**arrays: Any) -> bytes:
    """An .npz file. Equal arrays give equal bytes."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()
