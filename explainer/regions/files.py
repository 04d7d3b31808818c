"""Masks and boxes that other programs made, such as STEGO, SAM or a Faster R-CNN."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from explainer.images import MAX_PIXELS, ImageSource
from explainer.regions.base import pack_arrays
from explainer.regions.options import MAX_REGIONS, RegionOptions
from xaistudy.errors import UserError

SUFFIXES = {"segments": (".png", ".npy", ".npz", ""), "boxes": (".npz",)}
MAX_UNPACKED_BYTES = 10**9


def read_given(options: RegionOptions, photo: ImageSource, size: tuple[int, int]) -> bytes | None:
    """The masks or boxes that `options.files` holds for a photo of `size`, checked and packed as an .npz file."""
    if not options.files:
        return None
    path = _find(Path(options.files).expanduser(), photo, SUFFIXES[options.regions])
    try:
        if options.regions == "boxes":
            return _read_boxes(path, size)
        return pack_arrays(masks=_read_masks(path, size, options))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: cannot be read ({error})") from None


def _find(files: Path, photo: ImageSource, suffixes: tuple[str, ...]) -> Path:
    """`files` itself if it is a file, or else what is named after the photo inside it."""
    if files.is_file():
        return files
    if not files.is_dir():
        raise UserError(f"{files}: no such file or folder")
    if not isinstance(photo, str | os.PathLike):
        raise UserError(f"{files} is searched by the photo's name, so give the photo as a path")
    names = [Path(photo).stem + suffix for suffix in suffixes]
    found = [files / name for name in names if (files / name).exists()]
    if not found:
        raise UserError(f"{files} has nothing for {Path(photo).name}; add one of {', '.join(names)}")
    if len(found) > 1:
        raise UserError(f"{files} has both {found[0].name} and {found[1].name}; keep one")
    return found[0]


def _read_masks(path: Path, size: tuple[int, int], options: RegionOptions) -> NDArray[np.bool_]:
    """(masks, height, width), at the file's own resolution."""
    if path.is_dir():
        layers = [_read_png(each) for each in sorted(path.glob("[!.]*.png"))]
        if not layers or len({layer.shape for layer in layers}) > 1:
            raise UserError("needs one .png per mask, all of one size")
        array = np.stack(layers)
    elif path.suffix.lower() == ".png":
        array = _read_png(path)
    else:
        arrays = _read_arrays(path)
        if len(arrays) != 1 and "masks" not in arrays:
            raise UserError(f"holds {', '.join(arrays)}; save one array, or name the right one `masks`")
        array = arrays.get("masks", next(iter(arrays.values())))
    array = array.squeeze()
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or (array != np.round(array, 0)).any():
        raise UserError(
            "must be whole-numbered labels (height, width) or masks (masks, height, width); threshold scores"
        )
    margins = _margins(array.shape, size, options.square)
    labels = np.unique(array) if array.ndim == 2 else None
    if array.ndim == 3 and len(np.unique(array)) > 2:
        raise UserError("has masks with more than two levels; save each as black and white")
    has_leftover = np.any(margins) or (labels is None and not array.any(axis=0).all())
    count, limit = len(array if labels is None else labels) + int(has_leftover), options.max_regions
    if count > limit:
        remedy = "raise that, or merge some" if count <= MAX_REGIONS else f"keep fewer than {MAX_REGIONS} of them"
        raise UserError(f"has {count} regions and max_regions is {limit}; {remedy}")
    masks: NDArray[np.bool_] = array > 0 if labels is None else array == labels[:, None, None]
    return np.pad(masks, [(0, 0), *((margin, margin) for margin in margins)])


def _margins(shape: tuple[int, ...], size: tuple[int, int], square: str | None) -> list[int]:
    """How many rows and columns masks of this shape lack on each side of the photo."""
    height, width = shape[-2:]
    photo = f"the upright photo ({size[0]} x {size[1]})"
    if width == height and square:
        return [round(width * (side / min(size) - 1) / 2) if square == "cropped" else 0 for side in size[::-1]]
    if abs(np.log(width / height * size[1] / size[0])) <= 0.05:
        return [0, 0]
    if width == height:
        raise UserError(
            f'is square, and {photo} is not; set square = "squeezed" if it covers the whole photo, '
            'or square = "cropped" if it covers the centre'
        )
    order = "; the axes must be (masks, height, width)" if len(shape) == 3 else ""
    raise UserError(f"is {width} x {height}, not the shape of {photo}{order}")


def _read_png(path: Path) -> NDArray[Any]:
    """(height, width): a number for each grey level, palette entry or colour."""
    with Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise UserError(f"has more than {MAX_PIXELS // 10**6} megapixels")
        if len(image.getbands()) == 1:
            return np.asarray(image)
        colours = np.asarray(image.convert("RGBA"))
    return np.asarray((colours[..., :3] @ np.array([1 << 16, 1 << 8, 1])) * (colours[..., 3] > 0))


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    if not zipfile.is_zipfile(path):
        try:
            return {"masks": np.load(path, mmap_mode="r")}
        except ValueError:
            raise UserError("cannot be read as an array of numbers; from SAM, stack each `segmentation`") from None
    with np.load(path) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(f"unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB")
        return dict(arrays)


def _read_boxes(path: Path, size: tuple[int, int]) -> bytes:
    arrays = _read_arrays(path)
    boxes, features = (np.asarray(arrays.get(name, []), dtype=np.float32) for name in ("boxes", "features"))
    if features.ndim != 2 or not features.size or boxes.shape != (len(features), 4):
        raise UserError("needs `boxes` of shape (boxes, 4) and `features` of shape (boxes, channels)")
    if not (np.isfinite(boxes).all() and np.isfinite(features).all()):
        raise UserError("holds numbers that are not finite")
    shares = boxes if boxes.max() <= 1.5 else boxes / np.array(size * 2, dtype=np.float32)
    if (shares[:, 2:] < shares[:, :2]).any() or shares.max() > 1.05:
        raise UserError(f"boxes must be left, top, right, bottom, in the pixels of the photo ({size[0]} x {size[1]})")
    return pack_arrays(boxes=shares, features=features)
