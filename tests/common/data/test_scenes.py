from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.config import Augment
from ppcommon.data.dataset import OBJECT, Sample
from ppcommon.data.focus import Focus
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.data.scenes import Piece, composed
from ppcommon.data.symmetry import with_symmetries
from tests.common.data.test_loader import flattened, marked

SCENES = Augment(crop=0, turn=True, mosaic=0.5, zoom=0.7, clutter=0.1, size_range=(0, 0))
PLAIN = Augment(distort=False, crop=0, flip=False, size_range=(0, 0))


def sample_of(path, picture, objects):
    cv2.imwrite(str(path), picture)
    rows = np.array([(box, class_id, 1, False, False) for class_id, box in objects], OBJECT)
    return Sample(str(path), picture.shape[:2], rows, 0)


@given(st.integers(0, 2**32 - 1), st.booleans(), st.sampled_from([1, 2]))
def test_boxes_follow_their_objects_through_zooms_turns_and_mosaics(seed, mosaic, shrink):
    boxes = [(40, 60, 160, 140), (190, 20, 270, 180), (0, 0, 90, 70)]
    sources = [marked((200, 300), box, channel, shrink) for channel, box in enumerate(boxes)]
    pieces = [Piece(s, pixels, np.array([0.6, 0.5]), s.objects["box"][0]) for s, pixels in sources]
    empty = Sample("", (50, 50), np.zeros(0, OBJECT), 0)
    pieces.append(Piece(empty, np.zeros((50, 50, 3), np.uint8), np.ones(2), None))
    canvas, random = np.zeros((128, 192, 3), np.uint8), np.random.default_rng(seed)
    example = composed(pieces[: 1 + 3 * mosaic], canvas, replace(SCENES, distort=False), random)
    assert example.classes.tolist() == [0, 1, 2][: 1 + 2 * mosaic]
    for box, channel in zip(example.boxes, example.classes, strict=True):
        ys, xs = np.nonzero(example.pixels[:, :, channel] > 127)
        np.testing.assert_allclose(box, [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1.01)


def test_scenes_depend_on_the_seed_alone(few_shapes):
    loader = Loader(read_dataset(few_shapes).training().samples, SCENES, (96, 128), 4)
    expected = flattened(loader)
    assert flattened(replace(loader, workers=3, cache_bytes=2**22)) == expected
    assert flattened(replace(loader, seed=1)) != expected


def widths(loader, progress=0.0):
    batches = list(loader.epoch(0, progress))
    return np.concatenate([(b.boxes[..., 2] - b.boxes[..., 0])[b.weights > 0] for b in batches])


@pytest.fixture
def one_square(tmp_path):
    def make(side, size=256):
        picture, corner = np.zeros((size, size, 3), np.uint8), (size - side) // 2
        box = (corner, corner, corner + side, corner + side)
        return sample_of(tmp_path / f"{side}.bmp", picture, [(0, box)])

    return make


def test_zooming_out_halves_large_objects_and_spares_tiny_ones(one_square):
    zoomed = replace(PLAIN, zoom=1)
    large, tiny = (widths(Loader([one_square(n)] * 96, zoomed, (128, 128), 8)) for n in (80, 12))
    assert large.min() < 22 and large.max() > 48
    assert tiny.min() > 4.4


def test_mosaics_end_before_the_run_does(one_square):
    loader = Loader([one_square(40)] * 8, replace(PLAIN, mosaic=1), (128, 128), 8)
    assert (len(widths(loader, 0.5)), len(widths(loader, 0.9))) == (32, 8)


def test_tiles_show_objects_at_their_own_resolution(one_square):
    loader = Loader([one_square(20, 640)] * 64, replace(PLAIN, zoom_range=(1, 1)), (64, 64), 8)
    assert widths(loader) == pytest.approx(2)
    tiled = widths(replace(loader, tile=64))
    assert 18 < np.median(tiled) < 22 and tiled.min() == pytest.approx(2)


def test_each_epoch_draws_other_backgrounds_and_they_crowd_nothing_out(one_square, tmp_path):
    flat = [np.full((32, 32, 3), shade, np.uint8) for shade in range(1, 41)]
    empty = [sample_of(tmp_path / f"e{n}.bmp", each, []) for n, each in enumerate(flat)]
    loader = Loader([one_square(40)] * 8, PLAIN, (32, 32), 10, backgrounds=empty)
    first, second = (sorted(next(loader.epoch(n)).images[:, 0, 0, 0]) for n in (1, 2))
    assert len(loader) == 1 and first.count(0) == second.count(0) == 8 and first != second


def test_clutter_has_no_objects_and_is_never_the_same(one_square):
    batch = next(Loader([one_square(40)] * 4, replace(PLAIN, clutter=1), (64, 96), 4).epoch(0))
    assert not batch.weights.any() and len({each.tobytes() for each in batch.images}) == 4


def test_a_rare_class_is_drawn_by_the_root_of_its_count(one_square):
    common = one_square(40)
    rare = replace(common, objects=np.array([((0, 0, 9, 9), 1, 1, False, False)], OBJECT))
    focus, random = Focus([rare, *(replace(common) for _ in range(81))]), np.random.default_rng(0)
    drawn = Counter(s is rare for _ in range(500) for s, _ in focus.mosaic(common, random)[1:])
    assert drawn[True] / 1500 == pytest.approx(0.1, abs=0.025)


def drawn(kind, random):
    picture, wobble = np.zeros((48, 48, 3), np.uint8), random.integers(-4, 5, (4, 2))
    outlines = {
        "left": [(6, 24), (42, 6), (42, 24), (42, 42)],
        "right": [(42, 24), (6, 6), (6, 24), (6, 42)],
        "up": [(24, 6), (6, 42), (24, 42), (42, 42)],
        "square": [(6, 6), (42, 6), (42, 42), (6, 42)],
        "diamond": [(24, 6), (42, 24), (24, 42), (6, 24)],
    }
    return cv2.fillPoly(picture, [np.int32(outlines[kind] + wobble)], (255, 255, 255))


@pytest.mark.parametrize(
    ("kinds", "count", "flip", "turn"),
    [
        (["square", "diamond"], 80, True, True),
        (["up", "square"], 80, True, False),
        (["left", "right"], 80, False, False),
        (["left"], 80, False, False),  # right ones may be about, unlabelled
        (["square", "square"], 80, False, False),  # what tells them apart may be a handedness
        (["square", "diamond"], 4, False, False),
    ],
)
def test_only_turns_that_are_shown_harmless_are_used(kinds, count, flip, turn, tmp_path):
    random = np.random.default_rng(0)
    samples = [
        sample_of(tmp_path / f"{i}-{n}.bmp", drawn(kind, random), [(i, (0, 0, 48, 48))])
        for i, kind in enumerate(kinds)
        for n in range(count)
    ]
    augment = with_symmetries(Augment(flip=None, turn=None), samples)
    assert (augment.flip, augment.turn) == (flip, turn)
    assert with_symmetries(Augment(flip=not flip, turn=None), samples).flip == (not flip)
