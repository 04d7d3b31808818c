"""Attribution arrays that other tools saved, such as Grad-CAM, LIME or Captum, drawn as our own explanations are."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from explainer.images import MAX_PIXELS
from explainer.imported_recipe import ImportedRecipe
from xaistudy.errors import UserError

COARSE_SIDE = 12
"""Up to this many cells a side, an array is a grid whose shape need not be the photo's."""


def read_attribution(path: Path, size: tuple[int, int]) -> NDArray[np.float32]:
    """(height, width), at the file's own resolution, for a photo of `size`. Colour channels are summed."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # checked before it is read, and never unpickled
    except (OSError, ValueError, OverflowError):
        raise UserError(f"{path}: is not a whole .npy file of numbers; write it with numpy.save(path, array)") from None
    try:
        flat = _sum_channels(array)
        _check_upright(flat, size)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return flat


def draw_attribution(
    picture: Image.Image, array: NDArray[np.float32], recipe: ImportedRecipe
) -> tuple[Image.Image, dict[str, Any]]:
    """The overlay, and its diagnostics."""
    from explainer.diagnostics import coarse_map
    from explainer.rendering import tint

    attribution = _spread(array, picture.size, recipe)
    peak = float(np.abs(attribution).max())
    strength = attribution / np.float32(recipe.full_colour or peak or 1)
    flags = [] if peak else ["The attribution is zero everywhere."]
    return tint(picture, strength), {"flags": flags, "map": coarse_map(attribution / np.float32(peak or 1))}


def _sum_channels(array: NDArray[Any]) -> NDArray[np.float32]:
    if array.dtype.kind not in "biuf":
        raise UserError(f"holds {array.dtype}, not real numbers")
    if array.size > MAX_PIXELS:
        raise UserError(f"has more than {MAX_PIXELS // 10**6} million values; scale it down")
    saved_as = array.shape
    while array.ndim > 2 and 1 in (array.shape[0], array.shape[-1]):  # a batch of one, or one channel or class
        array = array[0] if array.shape[0] == 1 else array[..., 0]
    channels = [axis for axis in (0, 2) if array.ndim == 3 and array.shape[axis] == 3]
    if array.size < 2 or not (array.ndim == 2 or len(channels) == 1):
        raise UserError(f"has the shape {saved_as}; save one map, as (height, width) or with three colour channels")
    if channels and array.dtype == np.uint8:
        raise UserError("holds a colour picture, not attributions; save it as PNG and name its folder as pictures")
    with np.errstate(all="ignore"):
        flat: NDArray[np.float32] = np.asarray(array.sum(axis=tuple(channels), dtype=np.float32), order="C")
    if not np.isfinite(flat).all():
        raise UserError("holds NaN or infinity; if those stand for no attribution, use numpy.nan_to_num")
    return flat


def _check_upright(array: NDArray[np.float32], size: tuple[int, int]) -> None:
    """Most tools ignore a photo's EXIF rotation, and stretching their map would put it on the wrong things."""
    height, width = array.shape
    ours, theirs = np.log(size[0] / size[1]), np.log(width / height)
    if max(width, height) > COARSE_SIDE and abs(ours + theirs) < 0.1 < abs(ours - theirs) and width != height:
        raise UserError(
            f"is {width} wide and {height} high, but the upright photo is {size[0]} wide and {size[1]} high; "
            "compute it on explainer.images.read_image(photo), and save it as (height, width)"
        )


def _spread(array: NDArray[np.float32], size: tuple[int, int], recipe: ImportedRecipe) -> NDArray[np.float32]:
    """(height, width) of the picture, zero outside what the array covers."""
    side = max(1, round(min(size) * (recipe.crop or 1)))
    width, height = (side, side) if recipe.crop else size
    covered = Image.fromarray(array).resize((width, height), Image.Resampling[recipe.interpolation.upper()])
    whole = Image.new("F", size)
    whole.paste(covered, ((size[0] - width) // 2, (size[1] - height) // 2))
    return np.asarray(whole)
