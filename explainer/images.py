"""Reading photos, so that the model, the masks and the participant all see the same upright picture."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from xaistudy.errors import UserError

MAX_PIXELS = 80_000_000
MAX_BYTES = 300_000_000
"""Enough for 48 megapixels in 16 bits, uncompressed."""
MIN_SIDE = 16
WORKING_SIDE = 1024
"""Regions, masked pictures and overlays are made at no more than this many pixels a side."""

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF", "PPM")
"""Pillow knows more, and hands some of those, such as EPS, to another program."""
SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
    ".avif",
    ".bmp",
    ".gif",
    ".ppm",
)
_TOO_LARGE = f"has more than {MAX_PIXELS // 10**6} megapixels; scale it down"

ImageSource = str | os.PathLike[str] | bytes | Image.Image

pillow_heif.register_heif_opener()


def read_image(source: ImageSource) -> Image.Image:
    """Return the photo upright, in 8-bit sRGB, on white where it was transparent, and without metadata."""
    with _opened(source) as image:
        return _normalise(image)


def check_photo(path: Path) -> tuple[int, int]:
    """Refuse what `read_image` would, and return the upright size, in a fraction of its time and memory."""
    with _opened(path) as image:
        width, height = image.size
        if image.draft(None, (MIN_SIDE, MIN_SIDE)) and image.size != (width, height):  # a JPEG, decoded in small
            sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            _normalise(image)
            return (height, width) if sideways else (width, height)
        ImageOps.exif_transpose(image, in_place=True)
        _check_levels(image)
        _normalise(image.crop((0, 0, 1, 1)))
        return image.size


def working_copy(photo: Image.Image) -> Image.Image:
    picture = photo.copy()
    picture.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.LANCZOS)
    return picture


def encode_for_web(picture: Image.Image) -> bytes:
    """A JPEG with no chroma subsampling, which would smear the coloured edges of regions."""
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=92, subsampling=0)
    return buffer.getvalue()


@contextmanager
def _opened(source: ImageSource) -> Iterator[Image.Image]:
    """An image within the limits, which may be changed in place. Errors in the block get its name."""
    if hasattr(source, "shape"):  # an array does not say whether it is RGB or BGR
        raise UserError("give the photo as a path or a PIL image; Image.fromarray makes one of an RGB array")
    name = "the image" if isinstance(source, bytes | Image.Image) else os.fspath(source)
    try:
        with _open(source) as image:
            _check_size(*image.size)
            yield image
    except FileNotFoundError:
        raise UserError(f"{name}: no such photo") from None
    except UnidentifiedImageError:
        raise UserError(f"{name}: not a picture; use JPEG, PNG, WebP, TIFF or HEIC") from None
    except Image.DecompressionBombError:
        raise UserError(f"{name}: {_TOO_LARGE}") from None
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:  # "damaged"
        raise UserError(f"{name}: cannot be read ({error})") from None


def _open(source: ImageSource) -> Image.Image:
    if isinstance(source, Image.Image):
        _check_size(*source.size)
        return ImageOps.exif_transpose(source)
    file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser()
    if isinstance(file, Path) and file.stat().st_size > MAX_BYTES:
        raise UserError(f"holds more than {MAX_BYTES // 10**6} MB; save it as JPEG")
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # our limit is lower
        return Image.open(file, formats=FORMATS)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UserError(_TOO_LARGE)
    if min(width, height) < MIN_SIDE:
        raise UserError(f"is {width} x {height} pixels; each side needs at least {MIN_SIDE}")
    if max(width, height) > min(width, height) * WORKING_SIDE / MIN_SIDE:
        raise UserError(f"is {width} x {height} pixels, over {WORKING_SIDE // MIN_SIDE} times as long as wide; crop it")


def _check_levels(image: Image.Image) -> None:
    """Nothing says which of such numbers is white, and converting them would give a blank picture."""
    if image.mode == "F" or (image.mode == "I" and any(level not in range(2**16) for level in image.getextrema())):
        raise UserError("has 32 bits a pixel; save it with 8 or 16")


def _normalise(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    ImageOps.exif_transpose(image, in_place=True)
    _check_levels(image)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = image.convert("I").point(lambda level: level / 257 + 0.5).convert("L")
    opacity = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = _to_srgb(image, profile) if profile else image.convert("RGB")
    if opacity:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), opacity)
    image.info = {}
    return image


def _to_srgb(image: Image.Image, icc: bytes) -> Image.Image:
    profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
    mode = {"GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space.strip(), "RGB")
    if mode != "RGB" and not image.mode.startswith(mode):  # left behind by an editor that converted the pixels
        return image.convert("RGB")
    transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    return transform.apply(image if image.mode == mode else image.convert(mode))
