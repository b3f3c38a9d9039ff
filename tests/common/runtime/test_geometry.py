import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.runtime.geometry import Geometry, Turn
from tests.samples import save_picture

SIDES = st.integers(40, 200)
FITS = st.sampled_from(["stretch", "letterbox"])
TURNS = st.builds(Turn, st.integers(0, 3), st.booleans())


@pytest.mark.parametrize(
    ("picture", "frame"),
    [
        ((480, 640), (0, 40, 320, 280)),
        ((640, 427), (53, 0, 267, 320)),  # 213.5 is rounded up
        ((101, 320), (0, 109, 320, 210)),  # the odd row is at the bottom
        ((1, 5000), (0, 159, 320, 160)),
        ((20, 10), (80, 0, 240, 320)),
    ],
)
def test_a_letterboxed_picture_is_centred_on_grey(picture, frame):
    pixels = Geometry((320, 320), "letterbox").view(picture).pixels(np.zeros((*picture, 3), "u1"))
    expected = np.full((320, 320, 3), 114, np.uint8)
    expected[frame[1] : frame[3], frame[0] : frame[2]] = 0
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize(("name", "flag"), [("bicubic", 2), ("bilinear", 1)])
def test_stretching_is_one_resize(name, flag):
    picture = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    np.testing.assert_array_equal(
        Geometry((32, 96), "stretch", name).view((50, 70)).pixels(picture),
        cv2.resize(picture, (96, 32), interpolation=flag),
    )


@given(
    st.tuples(SIDES, SIDES), FITS, TURNS, st.sampled_from([None, (4, 2, 38, 40), (-9, 3, 50, 70)])
)
def test_boxes_go_where_their_pixels_go_and_come_back(size, fit, turn, window):
    picture, box = np.zeros((*size, 3), np.uint8), np.array([[8.0, 12, 20, 36]])
    picture[12:36, 8:20] = 255
    view = Geometry((192, 256), fit, "bilinear").view(size, window, turn)
    pixels = view.pixels(picture)
    ys, xs = np.nonzero(pixels[:, :, 0] > 127)
    assert pixels.shape == (192, 256, 3)
    inside = view.to_input(box)
    np.testing.assert_allclose(
        inside, [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]], atol=1.01
    )
    np.testing.assert_allclose(view.to_picture(inside), box, atol=1e-9)


def test_a_turn_is_clockwise_and_then_mirrored():
    picture = np.arange(6, dtype=np.uint8).reshape(2, 3)
    assert Turn(1).pixels(picture).tolist() == [[3, 0], [4, 1], [5, 2]]
    assert Turn(1, mirror=True).pixels(picture).tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(("fit", "decoded"), [("stretch", (128, 1024)), ("letterbox", (16, 128))])
def test_a_jpeg_is_decoded_as_small_as_the_fit_allows(fit, decoded, tmp_path):
    picture, size = Geometry((64, 64), fit).read(save_picture(tmp_path / "a.jpg", (128, 1024)))
    assert (picture.shape[:2], size) == (decoded, (128, 1024))
