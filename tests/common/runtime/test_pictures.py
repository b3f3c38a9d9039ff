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


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_one_rule_for_exif(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(
        path := tmp_path / f"a.{suffix}", exif=exif, quality=100, subsampling=0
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
    ):
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(UserError, match=f"a.jpg.*{message}"):
            read_picture(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes(whole)
    monkeypatch.setattr(pictures, "MAX_PIXELS", 4000)
    with pytest.raises(UserError, match="more than 4,000 pixels"):
        read_picture(tmp_path / "a.jpg")
    with pytest.raises(UserError, match="not float64"):
        as_picture(np.zeros((8, 8, 3)))


def test_chinese_names_are_drawn_as_themselves():
    drawn = [
        draw_boxes(
            np.zeros((90, 90, 3), np.uint8), np.array([[5, 40, 60, 80]]), np.array([0]), [name]
        )
        for name in "猫狗"
    ]
    assert (drawn[0] != drawn[1]).any()  # a font without them would draw the same placeholder twice
