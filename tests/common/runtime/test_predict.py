import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppcommon.errors import UserError
from ppcommon.ops.nms import overlaps
from ppcommon.runtime.tiling import tiles


def test_file_array_pil_image_and_video_frame_agree(exported, picture, tmp_path):
    array = cv2.imread(str(picture))
    writer = cv2.VideoWriter(
        str(tmp_path / "a.mkv"), cv2.VideoWriter.fourcc(*"FFV1"), 5, array.shape[1::-1]
    )
    writer.write(array)
    writer.release()
    expected, *others = exported.predict([picture, array, Image.open(picture), tmp_path / "a.mkv"])
    assert len(expected) and len(others) == 3
    for found in others:
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.5)
        np.testing.assert_allclose(found.scores, expected.scores, atol=0.01)
    assert expected.draw().size == (360, 300) and (expected.drawn() != array).any()
    np.testing.assert_array_equal(array, cv2.imread(str(picture)))


def test_class_filter_and_agnostic_nms(exported, picture):
    every = exported.predict(picture, 0.03)
    name = every.labels[-1]
    only = exported.predict(picture, 0.03, classes=[name])
    assert set(only.labels) == {name} and len(only) >= (every.labels == name).sum()
    single = exported.predict(picture, 0.03, agnostic=True)
    assert (
        np.triu(overlaps(single.boxes, single.boxes), 1).max()
        <= 0.6
        < np.triu(overlaps(every.boxes, every.boxes), 1).max()
    )
    with pytest.raises(UserError, match="Did you mean 'disc'"):
        exported.predict(picture, classes=["disk"])


def test_tiles_find_what_is_too_small_for_the_whole_picture(exported, picture):
    array = cv2.imread(str(picture))
    large = np.full((1500, 1800, 3), 70, np.uint8)
    large[700:1000, 900:1260] = array
    expected = exported.predict(array).boxes + np.tile([900, 700], 2)

    def recall(found):
        return (overlaps(expected, found.boxes) > 0.5).any(axis=1).mean()

    assert recall(exported.predict(large)) < 0.5 < recall(exported.predict(large, tile=440))


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.integers(64, 400))
def test_tiles_cover_the_picture(size, side):
    covered = np.zeros(size, bool)
    for x1, y1, x2, y2 in tiles(size, (side, side)):
        assert (y2 - y1, x2 - x1) == (min(side, size[0]), min(side, size[1]))
        covered[y1:y2, x1:x2] = True
    assert covered.all()
