"""What an image processor that resizes and normalises makes of pictures, without taking them off a GPU.

BLIP's logits move more for a few grey levels than for bfloat16's rounding, so a resize that is merely as good will
not do. Processors resize along one axis, round to bytes, and then resize along the other. Which comes first depends
on the library, its version and the picture's shape, so the order is found by trying.
"""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from explainer.captioners.base import Sight

MOST_MISMATCH = 0.02
"""In grey levels, on average over a picture of noise. The right order gives under 0.01, and the wrong one over 0.2."""


class Pixels:
    """Pictures -> (pictures, 3, height, width) on `device`."""

    def __init__(self, processor: Any, device: torch.device) -> None:
        self._processor, self._device = processor, device
        self._mean, self._std = (
            255 * torch.tensor([processor.image_mean, processor.image_std], device=device)[..., None, None]
        )
        self._passes: dict[tuple[int, int], list[tuple[int, int]]] = {}

    def __call__(self, sight: Sight) -> Tensor:
        pictures = sight.pictures
        if isinstance(pictures, Tensor) and not pictures.is_cpu and (pixels := self.imitate(pictures)) is not None:
            return pixels
        return self._process(sight.images())

    def imitate(self, pictures: Tensor) -> Tensor | None:
        """None if the processor does something else to pictures of this size."""
        height, width = pictures.shape[2:]
        if (height, width) not in self._passes:
            self._passes[height, width] = self._find_passes(height, width)
        passes = self._passes[height, width]
        return self._resize(pictures, passes) if passes else None

    def _find_passes(self, height: int, width: int) -> list[tuple[int, int]]:
        noise = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
        expected = self._process([Image.fromarray(noise)])
        rows, columns = expected.shape[2:]
        pictures = torch.from_numpy(noise).permute(2, 0, 1)[None].contiguous().to(self._device)
        for first in (height, columns), (rows, width):
            passes = [first, (rows, columns)]
            if ((self._resize(pictures, passes) - expected).abs() * self._std).mean() < MOST_MISMATCH:
                return passes
        return []

    def _resize(self, pictures: Tensor, passes: list[tuple[int, int]]) -> Tensor:
        pixels = pictures.float()
        for size in passes:
            pixels = interpolate(pixels, size, mode="bicubic", antialias=True).add_(0.5).floor_().clamp_(0, 255)
        return pixels.sub_(self._mean).div_(self._std)

    def _process(self, images: list[Image.Image]) -> Tensor:
        pixels: Tensor = self._processor(images, return_tensors="pt").pixel_values.to(self._device)
        return pixels
