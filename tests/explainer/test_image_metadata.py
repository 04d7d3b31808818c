import io

import pytest
import skimage.data
from PIL import ExifTags, Image, ImageCms

from explainer.image_metadata import strip_metadata
from explainer.images import read_image

PHOTO = Image.fromarray(skimage.data.chelsea()).resize((96, 64))
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"format": "JPEG", "icc_profile": PROFILE, "comment": "Elm Street", "xmp": b"<x>Elm Street</x>"}),
        ("RGB", {"format": "JPEG", "progressive": True, "restart_marker_blocks": 2}),
        ("CMYK", {"format": "JPEG"}),
        ("RGB", {"format": "MPO", "save_all": True, "append_images": [PHOTO]}),
        ("RGBA", {"format": "PNG"}),
        *(("RGB", {"format": name}) for name in ("WEBP", "TIFF", "HEIF", "AVIF")),
    ],
    ids=lambda value: value["format"] if isinstance(value, dict) else value,
)
def test_the_position_is_removed_and_the_pixels_are_unchanged(mode, options, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (1.0, 2.0, 3.0), ExifTags.GPS.GPSMapDatum: "Elm Street"}
    PHOTO.convert(mode).save(file, exif=exif.tobytes(), **options)
    original = file.getvalue() + (b"a video from Elm Street" if options["format"] == "JPEG" else b"")
    assert b"Elm Street" in file.getvalue()
    stripped = strip_metadata(original)
    assert b"Elm Street" not in stripped
    assert not Image.open(io.BytesIO(stripped)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert read_image(stripped) == read_image(original)
    assert strip_metadata(stripped) == stripped
