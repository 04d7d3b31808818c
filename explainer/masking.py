"""The pictures that coalitions stand for."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageStat

from explainer.recipe import Fill
from explainer.regions.base import Regions

BLUR = 0.05
"""The standard deviation of the blur, as a share of the picture's longer side."""


class Masker:
    """Shows the union of a coalition's regions and fills the rest, on the model's device."""

    def __init__(self, picture: Image.Image, regions: Regions, fill: Fill, device: torch.device) -> None:
        self._picture, self._background = (
            torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous().to(device)
            for image in (picture, background(picture, fill))
        )
        self._masks = torch.from_numpy(regions.masks).to(device, torch.float32)  # (regions, height, width)

    def __call__(self, coalitions: NDArray[np.bool_]) -> torch.Tensor:
        """(coalitions, regions) -> uint8 (coalitions, 3, height, width)"""
        shown = torch.tensordot(torch.from_numpy(coalitions).to(self._masks), self._masks, dims=1) > 0
        return torch.where(shown[:, None], self._picture, self._background)


def background(picture: Image.Image, fill: Fill) -> Image.Image:
    if fill == "blur":
        return picture.filter(ImageFilter.GaussianBlur(BLUR * max(picture.size)))
    return Image.new("RGB", picture.size, tuple(map(round, ImageStat.Stat(picture).mean)) if fill == "mean" else 0)
