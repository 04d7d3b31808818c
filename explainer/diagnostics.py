"""Measures of an explanation that need no people: the paper's sections 4.4.2 and 4.4.3, and faithfulness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from explainer.regions.base import Regions
from explainer.shapley.coalitions import Coalitions, Floats

PERSISTENCE = 0.9
MAP_SIDE = 16
LEAST_GAIN, LEAST_EFFECT = 0.05, 0.15
LEAST_MOVE = 0.1


@dataclass(frozen=True, eq=False)
class Curve:
    """The answer's similarity against the share of the pixels that are hidden, from 0 to 1."""

    hidden: Floats
    similarity: Floats

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.similarity, self.hidden))


def deletion_path(values: Floats) -> Coalitions:
    """(regions + 1, regions): from the whole picture to none of it, hiding the highest value first."""
    rank = np.argsort(np.argsort(-values, kind="stable"))
    return rank >= np.arange(len(values) + 1)[:, None]


def insertion_path(values: Floats) -> Coalitions:
    """The same, hiding the highest value last. Read backwards, it shows the highest value first."""
    return ~deletion_path(values)[::-1]


def curve(regions: Regions, path: Coalitions, similarity: Floats) -> Curve:
    return Curve(np.array([1 - regions.masks[shown].any(axis=0).mean() for shown in path]), similarity)


def overlap(regions: Regions) -> float:
    """The share of the pixels that lie in more than one region."""
    return float((regions.masks.sum(axis=0, dtype=np.uint8) > 1).mean())


def leftover(regions: Regions) -> float:
    return float(regions.areas[-1]) if regions.has_leftover else 0.0


def pieces(regions: Regions) -> float:
    """The mean number of connected pieces of a region, the leftover aside."""
    masks = regions.masks[:-1] if regions.has_leftover else regions.masks
    return float(np.mean([ndimage.label(mask)[1] for mask in masks])) if len(masks) else 0.0


def rank_biased_overlap(first: Sequence[int], second: Sequence[int], persistence: float = PERSISTENCE) -> float:
    """The extrapolated RBO of two rankings of equal length (Webber, Moffat and Zobel 2010, equation 23)."""
    depths = np.arange(1, len(first) + 1)
    agreement = np.array([len(set(first[:depth]) & set(second[:depth])) / depth for depth in depths.tolist()])
    tail = agreement[-1] * persistence ** len(first)
    return float(tail + (1 - persistence) * agreement @ persistence ** (depths - 1))


def ignores_image(values: Floats) -> bool:
    """Whether the answer is nearly that to a blank picture, or hardly moves whatever is hidden."""
    return bool(values.sum() < LEAST_GAIN or np.abs(values).sum() < LEAST_EFFECT)


def coarse_map(attribution: NDArray[np.float32]) -> list[float]:
    """(height, width) on the grid on which `divergence` compares two explanations."""
    coarse = Image.fromarray(attribution).resize((MAP_SIDE, MAP_SIDE), Image.Resampling.BOX)
    cells: list[float] = np.asarray(coarse, dtype=np.float64).round(4).ravel().tolist()
    return cells


def diagnose(
    regions: Regions, values: Floats, attribution: NDArray[np.float32], curves: dict[str, Curve], real: Floats | None
) -> dict[str, Any]:
    """What is stored with an explanation, as plain numbers and sentences. A control gives the `real` values too."""
    raw, by_size = (np.argsort(-each, kind="stable").tolist() for each in (values, values / regions.areas))
    flags = []
    if ignores_image(values):
        flags.append("The answer hardly depends on the image.")
    elif len(regions) == 1:
        flags.append("The photo is all one region.")
    elif regions.has_leftover and raw[0] == len(regions) - 1:
        flags.append("The leftover has the highest value.")
    if real is not None and np.abs(values - real).max() <= LEAST_MOVE * np.abs(values).max():
        flags.append("The values are so alike that shuffling them changes next to nothing.")
    return {
        "regions": len(regions),
        "pieces": pieces(regions),
        "overlap": overlap(regions),
        "leftover": leftover(regions),
        "rank_overlap": rank_biased_overlap(raw, by_size),
        "deletion": curves["deletion"].area if curves else None,
        "insertion": curves["insertion"].area if curves else None,
        "flags": flags,
        "map": coarse_map(attribution),
    }
