"""Putting a network's features, (..., channels), on a common footing."""

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import minmax_scale, normalize


def centred_directions(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each position at unit length, less what all positions share."""
    unit: NDArray[np.float32] = normalize(features.reshape(-1, features.shape[-1]))
    unit -= unit.mean(axis=0)
    return unit.reshape(features.shape)


def min_max(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each channel stretched over 0 to 1, as the paper does for ViTs."""
    scaled: NDArray[np.float32] = minmax_scale(features.reshape(-1, features.shape[-1]))
    return scaled.clip(min=0).reshape(features.shape)
