import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from explainer import UserError
from explainer.images import check_photo, encode_for_web, read_image, working_copy
from tests.support.toy import scene

PHOTO = scene("red", 0)
ORIENTATION, GPS = 0x0112, 0x8825


def difference(image, expected):
    return np.abs(np.asarray(image, dtype=int) - np.asarray(expected)).mean()


def sideways(path):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    exif.get_ifd(GPS)[1] = "N"
    PHOTO.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("sideways.jpg", sideways),
        ("palette.png", lambda path: PHOTO.quantize().save(path)),
        ("print.jpg", lambda path: PHOTO.convert("CMYK").save(path, quality=95)),
        ("web.webp", lambda path: PHOTO.save(path, lossless=True)),
        ("phone.heic", lambda path: PHOTO.save(path, quality=95)),
        ("Café au lait.JPG", lambda path: PHOTO.save(path, quality=95)),
    ],
)
def test_photos_as_they_are_saved_read_the_same(tmp_path, name, save):
    save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert (image.mode, image.size) == ("RGB", PHOTO.size)
    assert difference(image, PHOTO) < 2


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_keeps_its_levels_in_8_and_16_bits(tmp_path, suffix, scale):
    grey = PHOTO.convert("L")
    Image.fromarray(np.asarray(grey) * scale).save(tmp_path / f"grey.{suffix}")
    assert difference(read_image(tmp_path / f"grey.{suffix}"), grey.convert("RGB")) == 0


def test_transparency_lies_on_white():
    assert read_image(Image.new("RGBA", (20, 20), (255, 0, 0, 51))).getpixel((0, 0)) == (255, 204, 204)


def test_a_colour_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    PHOTO.save(tmp_path / "profiled.png", icc_profile=swapped)
    assert difference(read_image(tmp_path / "profiled.png"), np.asarray(PHOTO)[..., ::-1]) < 1


def test_what_is_served_has_no_metadata(tmp_path):
    sideways(tmp_path / "sideways.jpg")
    assert b"Exif" in (tmp_path / "sideways.jpg").read_bytes()
    assert b"Exif" not in encode_for_web(read_image(tmp_path / "sideways.jpg"))


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda path: None, "no such photo"),
        (lambda path: path.write_text("<html>"), "not a picture"),
        (lambda path: path.write_bytes(encode_for_web(PHOTO)[:900]), "cannot be read"),
        (lambda path: Image.new("1", (9000, 9000)).save(path), "more than 80 megapixels"),
        (lambda path: Image.new("RGB", (1, 1)).save(path), "each side needs"),
        (lambda path: Image.new("RGB", (2000, 20)).save(path), "64 times as long"),
        (lambda path: Image.new("F", (20, 20), 0.5).save(path, "TIFF"), "32 bits"),
        (lambda path: Image.new("I", (20, 20), 10**6).save(path, "TIFF"), "32 bits"),
        (lambda path: PHOTO.save(path, "EPS"), "not a picture"),
    ],
)
@pytest.mark.parametrize("reader", [read_image, check_photo])
def test_a_bad_photo_is_named_with_its_cause(tmp_path, reader, save, cause):
    save(tmp_path / "bad.png")
    with pytest.raises(UserError, match=f"bad.png: .*{cause}"):
        reader(tmp_path / "bad.png")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp", "heic"])
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_the_quick_check_and_the_full_reading_agree_on_what_is_upright(tmp_path, suffix, orientation):
    turns = {3: Image.Transpose.ROTATE_180, 6: Image.Transpose.ROTATE_90, 7: Image.Transpose.TRANSVERSE}
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    options = {} if suffix in ("png", "tiff") else {"quality": 95}
    PHOTO.transpose(turns[orientation]).save(path := tmp_path / f"turned.{suffix}", exif=exif.tobytes(), **options)
    assert check_photo(path) == PHOTO.size
    assert difference(read_image(path), PHOTO) < 2


def test_the_callers_image_is_left_as_it_was(tmp_path):
    sideways(tmp_path / "sideways.jpg")
    with Image.open(tmp_path / "sideways.jpg") as given:
        assert (read_image(given).size, given.size, given.getexif()[ORIENTATION]) == ((160, 120), (120, 160), 6)


def test_colour_keeps_its_levels_in_16_bits(tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    rows = b"".join(b"\0" + row.tobytes() for row in (np.asarray(PHOTO) * np.uint16(257)).astype(">u2"))
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", 160, 120, 16, 2, 0, 0, 0)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    ]
    assert difference(read_image(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)), PHOTO) == 0


def test_a_profile_left_over_from_another_colour_space_is_not_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    PHOTO.save(tmp_path / "was_grey.png", icc_profile=srgb.replace(b"RGB ", b"GRAY", 1))
    assert difference(read_image(tmp_path / "was_grey.png"), PHOTO) == 0


@pytest.mark.parametrize(("size", "working"), [((8000, 6000), (1024, 768)), ((16000, 1500), (1024, 96))])
def test_48_megapixels_and_panoramas_keep_their_shape(tmp_path, size, working):
    PHOTO.resize(size, Image.Resampling.NEAREST).save(tmp_path / "large.jpg")
    assert check_photo(tmp_path / "large.jpg") == size
    picture = working_copy(read_image(tmp_path / "large.jpg"))
    assert picture.size == working
    assert difference(picture, PHOTO.resize(working, Image.Resampling.NEAREST)) < 1
