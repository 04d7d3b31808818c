"""Non-negative matrix factorisation, and turning its factors into regions."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from explainer.regions.base import FULL, Regions


def factorise(features: NDArray[np.float32], concepts: int, seed: int) -> NDArray[np.float32]:
    """Non-negative (..., channels) -> (concepts, ...): how much of each concept every position has."""
    matrix = features.reshape(-1, features.shape[-1])
    if not matrix.any():  # a blank picture
        return np.zeros((1, *features.shape[:-1]), dtype=np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the masks settle long before the loss does
        nmf = NMF(min(concepts, *matrix.shape), init="nndsvda", max_iter=300, random_state=seed)
        factors: NDArray[np.float32] = nmf.fit_transform(matrix)
    return factors.T.reshape(-1, *features.shape[:-1])


def threshold(heatmaps: NDArray[np.float32], *, of_peak: float, of_strongest: float = 0) -> Regions:
    """(concepts, height, width) -> regions, each shaded by its heatmap scaled to peak at 1.

    A pixel belongs to a concept that reaches `of_peak` there, and `of_strongest` times the strongest concept.
    """
    scaled = heatmaps / heatmaps.max(axis=(1, 2), keepdims=True).clip(min=np.finfo(np.float32).tiny)
    inside = scaled >= np.maximum(of_peak, of_strongest * scaled.max(axis=0))
    return Regions.covering(np.where(inside, np.round(scaled * FULL), 0).astype(np.uint8))
