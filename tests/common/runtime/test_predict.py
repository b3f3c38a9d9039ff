from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppcommon.config import Nms
from ppcommon.errors import UserError
from ppcommon.ops.nms import overlaps
from ppcommon.runtime.pipeline import Selection
from ppcommon.runtime.streaming import Stream
from ppcommon.runtime.tiling import tiles
from tests.blobs import blob_pipeline, grid


def test_file_array_pil_image_and_video_frame_agree(stored, picture, tmp_path):
    array = cv2.imread(str(picture))
    writer = cv2.VideoWriter(
        str(tmp_path / "a.mkv"), cv2.VideoWriter.fourcc(*"FFV1"), 5, array.shape[1::-1]
    )
    writer.write(array)
    writer.release()
    expected, *others = stored.predict([picture, array, Image.open(picture), tmp_path / "a.mkv"])
    assert len(expected) and len(others) == 3
    for found in others:
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.5)
        np.testing.assert_allclose(found.scores, expected.scores, atol=0.01)
    assert expected.draw().size == (360, 300) and (expected.drawn() != array).any()
    np.testing.assert_array_equal(array, cv2.imread(str(picture)))


def test_class_filter_and_agnostic_nms(stored, picture):
    every = stored.predict(picture, 0.03)
    name = every.labels[-1]
    only = stored.predict(picture, 0.03, classes=[name])
    assert set(only.labels) == {name} and len(only) >= (every.labels == name).sum()
    single = stored.predict(picture, 0.03, agnostic=True)
    assert (
        np.triu(overlaps(single.boxes, single.boxes), 1).max()
        <= 0.6
        < np.triu(overlaps(every.boxes, every.boxes), 1).max()
    )
    with pytest.raises(UserError, match="Did you mean 'disc'"):
        stored.predict(picture, classes=["disk"])


def test_tiles_find_what_is_too_small_for_the_whole_picture(stored, picture):
    array = cv2.imread(str(picture))
    large = np.full((1500, 1800, 3), 70, np.uint8)
    large[700:1000, 900:1260] = array
    expected = stored.predict(array).boxes + np.tile([900, 700], 2)

    def recall(found):
        return (overlaps(expected, found.boxes) > 0.5).any(axis=1).mean()

    assert recall(stored.predict(large)) < 0.5 < recall(stored.predict(large, 0.3, tile=440))


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.integers(64, 400))
def test_tiles_cover_the_picture(size, side):
    covered = np.zeros(size, bool)
    for x1, y1, x2, y2 in tiles(size, (side, side)):
        assert (y2 - y1, x2 - x1) == (min(side, size[0]), min(side, size[1]))
        covered[y1:y2, x1:x2] = True
    assert covered.all()


def predicted(pipeline, picture, tile=None):
    return Stream(pipeline, Selection(pipeline.card.threshold), tile).one(picture)


def assert_one_box_each(found, truth, iou=0.9):
    assert len(found) == len(truth) and overlaps(truth, found.boxes).max(axis=1).min() > iou


@pytest.mark.parametrize("fit", ["stretch", "letterbox"])
def test_boxes_are_in_the_pictures_pixels_and_grow_right_and_down(fit):
    picture = np.zeros((128, 256, 3), np.uint8)
    picture[20:60, 100:180] = 255
    assert predicted(blob_pipeline(fit=fit), picture).boxes.tolist() == [[100, 20, 180, 60]]
    grown = predicted(blob_pipeline(fit=fit, grow=1.0), picture)
    assert grown.boxes.tolist() == [[100, 20, 181, 61]]


@pytest.mark.parametrize("method", ["greedy", "matrix"])
def test_a_crowd_loses_nothing_unless_the_cap_was_chosen(method):
    picture, truth = grid(30, 8, 5)
    pipeline = blob_pipeline((240, 240), echoes=2, nms=Nms(method))
    assert_one_box_each(predicted(pipeline, picture), truth)
    for cap in (100, 700):
        assert len(predicted(replace(pipeline, card=pipeline.card.capped_at(cap)), picture)) == cap


@pytest.mark.parametrize("short", [0, 3])
@pytest.mark.parametrize("sides", [20, 30, 50, (100, 24)])
def test_tiles_lose_nothing_on_their_seams(sides, short):
    """The overlap is 32 pixels, and every object is too small for a look at the whole."""
    picture, truth = grid(11, 113, sides)
    picture, truth = np.pad(picture, ((9, 9), (9, 9), (0, 0))), truth + 9
    found = predicted(blob_pipeline(least=12, short=short), picture, tile=128)
    assert_one_box_each(found, truth)


def test_a_thin_object_longer_than_a_tile_is_put_together():
    picture, truth = np.zeros((900, 900, 3), np.uint8), np.array([[70, 300, 700, 316]])
    picture[300:316, 70:700] = 255
    assert_one_box_each(predicted(blob_pipeline(least=12), picture, tile=128), truth)


def test_a_piece_that_no_other_window_bears_out_is_dropped():
    """A network that sees something on its input's right edge, whatever is there."""
    outputs = np.array([[[100, 40, 128, 70]]], np.float32), np.array([[[0.9]]], np.float32)
    pipeline = replace(blob_pipeline(), network=lambda *_: outputs)
    found = predicted(pipeline, np.zeros((128, 400, 3), np.uint8), tile=128)
    assert set(found.boxes[:, 2].tolist()) == {400}


@given(st.integers(0, 2**32 - 1))
def test_tiles_find_each_of_any_objects_once(seed):
    random, picture, truth = np.random.default_rng(seed), np.zeros((640, 800, 3), np.uint8), []
    for corner in np.mgrid[:5, :4].reshape(2, -1).T * 160:
        x1, y1 = corner + random.integers(2, 30, 2)
        x2, y2 = np.add((x1, y1), random.integers(14, 125, 2))
        picture[y1:y2, x1:x2] = 255
        truth.append([x1, y1, x2, y2])
    found = predicted(blob_pipeline(least=12), picture, tile=128)
    assert_one_box_each(found, np.array(truth), iou=0.7)


def test_the_network_gets_rgb_and_its_boxes_are_clipped_to_the_picture():
    def network(pixels, floor):
        assert pixels[0, 64, 64].tolist() == [3, 2, 1]
        return np.array([[[-9, -9, 140, 140]]], np.float32), np.array([[[0.9]]], np.float32)

    pipeline = replace(blob_pipeline(nms=Nms(inset=1), fit="letterbox"), network=network)
    found = predicted(pipeline, np.full((50, 200, 3), (1, 2, 3), np.uint8))
    assert found.boxes.tolist() == [[0, 0, 199, 49]]


def test_many_candidates_for_few_objects_crowd_none_out():
    picture, truth = grid(9, 8, 5)
    assert_one_box_each(predicted(blob_pipeline((72, 72), echoes=20), picture), truth)


def test_an_object_on_a_seam_gets_the_box_of_a_look_at_all_of_it():
    """This network gives a cut object too tall a box, and sees a speck in each further window."""
    plain, looks = blob_pipeline(least=30), []

    def network(pixels, floor):
        looks.append(pixels)
        (boxes,), (scores,) = plain.network(pixels)
        boxes[(boxes[:, 0] == 0) | (boxes[:, 2] == 128), 3] += 9
        if len(looks) > 1 + len(tiles((128, 896), (128, 128))):
            boxes, scores = np.vstack([boxes, np.float32([9, 9, 19, 19])]), np.vstack([scores, 0.9])
        return [boxes], [scores]

    picture = np.zeros((128, 896, 3), np.uint8)
    picture[40:80, 80:150] = 255
    found = predicted(replace(plain, network=network), picture, tile=128)
    assert found.boxes.tolist() == [[80, 40, 150, 80]]


def test_what_a_graphs_own_nms_kept_is_not_suppressed_again():
    def network(pixels, floor):
        return np.float32([[[9, 9, 60, 60], [9, 9, 60, 64]]]), np.float32([[[0.9], [0.8]]])

    pipeline, picture = replace(blob_pipeline(), network=network), np.zeros((99, 99, 3), np.uint8)
    assert len(predicted(pipeline, picture)) == 1
    assert len(predicted(replace(pipeline, nms_inside=True), picture)) == 2
