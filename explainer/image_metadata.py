"""Removing metadata, such as GPS positions, from a photo without changing what `read_image` returns."""

import io
import re
from collections.abc import Iterator

from PIL import ExifTags, Image

from explainer.images import FORMATS, read_image

_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Skips stuffed bytes, restart markers and padding, which belong to the segment before."""
_COLOR_SEGMENTS = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_APPLICATION_AND_COMMENT_MARKERS = {*range(0xE0, 0xF0), 0xFE}


def strip_metadata(photo: bytes) -> bytes:
    """Return a JPEG with only its colour profile and orientation, and any other format as a PNG of its pixels."""
    with Image.open(io.BytesIO(photo), formats=FORMATS) as image:
        if photo.startswith(_START_OF_IMAGE):
            return _strip_jpeg(photo, image.getexif().get(ExifTags.Base.Orientation, 1))
    output = io.BytesIO()
    read_image(photo).save(output, "PNG", compress_level=1)
    return output.getvalue()


def _strip_jpeg(photo: bytes, orientation: int) -> bytes:
    segments = [_START_OF_IMAGE]
    if orientation in range(2, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        payload = exif.tobytes()
        segments.append(b"\xff\xe1" + (len(payload) + 2).to_bytes(2) + payload)
    for segment in _split_jpeg(photo):
        marker = segment[1]
        is_color_segment = marker in _COLOR_SEGMENTS and segment[4:].startswith(_COLOR_SEGMENTS[marker])
        if is_color_segment or marker not in _APPLICATION_AND_COMMENT_MARKERS:
            segments.append(segment)
    return b"".join([*segments, _END_OF_IMAGE])


def _split_jpeg(photo: bytes) -> Iterator[bytes]:
    """Yield the segments of the first image (ITU-T T.81, B.1.1). Phones append others, with metadata of their own."""
    marker = _NEXT_MARKER.search(photo, len(_START_OF_IMAGE))
    while marker and marker[0] != _END_OF_IMAGE:
        length = int.from_bytes(photo[marker.end() : marker.end() + 2])
        start, marker = marker.start(), _NEXT_MARKER.search(photo, marker.end() + length)
        yield photo[start : marker.start() if marker else None]
