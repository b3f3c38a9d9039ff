import cv2
import numpy as np
import pytest
from PIL import Image

from ppcommon.errors import UserError
from ppcommon.runtime.media import pictures
from ppcommon.runtime.media.drawing import draw_boxes
from ppcommon.runtime.media.pictures import as_picture, read_picture

RGB = np.zeros((32, 48, 3), np.uint8)
RGB[:, :16, 0] = RGB[:, 32:, 2] = 255


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("RGBA", "png"),
        ("P", "png"),
        ("CMYK", "jpg"),
        ("RGB", "webp"),
        ("RGB", "tiff"),
        ("RGB", "bmp"),
    ],
)
def test_colour_modes_as_files_and_as_pil_images(tmp_path, mode, suffix):
    Image.fromarray(RGB).convert(mode).save(
        path := tmp_path / f"图.{suffix}", quality=100, lossless=True
    )
    for picture in (read_picture(path)[0], as_picture(Image.open(path))):
        assert np.abs(picture.astype(int) - RGB[:, :, ::-1]).mean() < 3


@pytest.mark.parametrize(
    "grey", [np.full((8, 8), 100, np.uint8), np.full((8, 8), 100 * 257, np.uint16)], ids=["8", "16"]
)
def test_grey_pictures(tmp_path, grey):
    Image.fromarray(grey).save(path := tmp_path / "a.png")
    for picture in (read_picture(path)[0], as_picture(Image.open(path)), as_picture(grey)):
        np.testing.assert_array_equal(picture, np.full((8, 8, 3), 100))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif"])
def test_one_rule_for_exif(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(
        path := tmp_path / f"a.{suffix}", exif=exif, quality=100, subsampling="4:4:4"
    )
    picture, size = read_picture(path)
    assert size == pictures.read_header(path).size == (48, 32)
    assert np.abs(picture.astype(int) - as_picture(Image.open(path))).mean() < 3


def test_a_large_jpeg_is_decoded_small_but_reports_its_own_size(tmp_path):
    cv2.imwrite(str(path := tmp_path / "a.jpg"), np.zeros((1001, 1403, 3), np.uint8))
    picture, size = read_picture(path, (100, 100))
    assert (picture.shape[:2], size) == ((251, 351), (1001, 1403))


def test_bad_pictures_are_named(tmp_path, monkeypatch):
    whole = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))[
        1
    ].tobytes()
    for content, message in (
        (whole[:1500], "cut short"),
        (b"", "not a JPEG"),
        (b"<html>", "not a JPEG"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC pictures are not read"),
    ):
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(UserError, match=f"a.jpg.*{message}"):
            read_picture(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes(whole)
    monkeypatch.setattr(pictures, "MAX_PIXELS", 4000)
    with pytest.raises(UserError, match="more than 4,000 pixels"):
        read_picture(tmp_path / "a.jpg")
    with pytest.raises(UserError, match=r"shape \[3, 8, 8\]"):
        as_picture(np.zeros((3, 8, 8)))


def test_chinese_names_are_drawn_as_themselves():
    drawn = [
        draw_boxes(
            np.zeros((90, 90, 3), np.uint8), np.array([[5, 40, 60, 80]]), np.array([0]), [name]
        )
        for name in "猫狗"
    ]
    assert (drawn[0] != drawn[1]).any()  # a font without them would draw the same placeholder twice


SCENE = np.full((32, 48), 29, np.uint8)
SCENE[4:14, 4:20], SCENE[18:30, 24:44] = 76, 167
STRETCHED = np.select([SCENE == 76, SCENE == 167], [87, 255], 0)
WIDE = SCENE.astype(np.uint16)


def every_way(path, pixels):
    assert cv2.imwrite(str(path), pixels)
    found = [read_picture(path)[0], as_picture(pixels)]
    if (pixels.ndim == 2 and pixels.dtype != np.float64) or pixels.dtype.kind == "u":
        found.append(as_picture(Image.open(path)))
    return found


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("suffix", "pixels", "seen"),
    [
        ("png", WIDE, SCENE),
        ("png", WIDE * 4, SCENE),
        ("png", WIDE * 16, SCENE),
        ("tif", WIDE * 16, SCENE),
        ("png", WIDE * 256 + 200, SCENE),
        ("png", WIDE // 8 * 257, SCENE // 8),
        ("tif", WIDE + 29500, STRETCHED),
        ("tif", SCENE / np.float32(255), SCENE),
        ("tif", SCENE / 255, SCENE),
        ("tif", SCENE.astype(np.float32), SCENE),
        ("tif", SCENE / np.float32(10) - 5, STRETCHED),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value.max():.1f}",
)
def test_deep_pictures_by_one_rule(tmp_path, suffix, pixels, seen, colour):
    pixels = np.dstack([pixels] * 3) if colour else pixels
    for picture in every_way(tmp_path / f"a.{suffix}", pixels):
        np.testing.assert_array_equal(picture, np.dstack([seen] * 3))


def test_dead_pixels_and_gaps_do_not_set_the_range():
    thermal, depth = WIDE + 29500, SCENE * np.float32(1.01)
    thermal[1, 30], thermal[1, 40], depth[:2] = 0, 65535, np.nan
    for pixels in (thermal, depth):
        np.testing.assert_array_equal(as_picture(pixels)[2:, :, 0], STRETCHED[2:])


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)], ids=["8", "16"])
@pytest.mark.parametrize("ink", [0, 255])
def test_ink_shows_on_a_transparent_ground(tmp_path, ink, scale):
    pixels = np.full((32, 48, 4), ink, np.uint8)
    pixels[:, :, 3] = np.where(SCENE > 29, 255, 0)
    for picture in every_way(tmp_path / "a.png", pixels * scale):
        np.testing.assert_array_equal(picture[:, :, 1], np.where(SCENE > 29, ink, 255 - ink))


def test_an_unused_fourth_channel_hides_nothing():
    np.testing.assert_array_equal(as_picture(np.dstack([RGB, np.zeros_like(SCENE)])), RGB)
