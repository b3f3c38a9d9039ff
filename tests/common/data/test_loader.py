import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from ppcommon.config import Augment
from ppcommon.data import colour
from ppcommon.data.augment import augmented
from ppcommon.data.dataset import OBJECT, Sample
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.runtime.geometry import Geometry
from tests.samples import save_picture, save_text, voc_text

EVERYTHING = Augment(mixup_until=1, expand=True)


def flattened(loader, epoch=1):
    return [array.tobytes() for batch in loader.epoch(epoch) for array in batch[:4]]


def test_batches_depend_on_the_seed_alone(few_shapes):
    def loader(**options):
        return Loader(
            read_dataset(few_shapes).training().samples, EVERYTHING, (96, 128), 3, **options
        )

    expected = flattened(loader())
    assert (
        flattened(loader(workers=1)) == flattened(loader(workers=5, cache_bytes=2**20)) == expected
    )
    assert flattened(loader(seed=1)) != expected != flattened(loader(), epoch=2)


def test_devices_share_out_one_devices_batches(few_shapes):
    samples = read_dataset(few_shapes).training().samples
    halves = [
        Loader(samples, EVERYTHING, (96, 96), 2, rank=rank, devices=2).epoch(0) for rank in (0, 1)
    ]
    for whole, *parts in zip(
        Loader(samples, EVERYTHING, (96, 96), 4).epoch(0), *halves, strict=True
    ):
        np.testing.assert_array_equal(whole.images, np.concatenate([part.images for part in parts]))


def test_the_cache_keeps_to_its_budget(few_shapes):
    loader = Loader(
        read_dataset(few_shapes).training().samples, EVERYTHING, (96, 96), 4, cache_bytes=2**20
    )
    flattened(loader)
    assert 0 < sum(picture.nbytes for picture in loader._cache.values()) <= 2**20


def marked(size, box, channel, shrink):
    picture = np.zeros((*size, 3), np.uint8)
    picture[box[1] : box[3], box[0] : box[2], 2 - channel] = 255
    objects = np.array([(box, channel, 1, False, False)], OBJECT)
    return Sample("", size, objects, 0), picture[::shrink, ::shrink]


@given(
    st.integers(0, 2**32 - 1),
    st.booleans(),
    st.sampled_from([1, 2]),
    st.sampled_from(["stretch", "letterbox"]),
)
def test_boxes_follow_their_objects_through_the_warp(seed, mixup, shrink, fit):
    sources = [
        marked((200, 300), (40, 60, 160, 140), 0, shrink),
        marked((260, 180), (90, 20, 170, 220), 1, shrink),
    ]
    augment = Augment(distort=False, expand=True)
    example = augmented(
        sources[: 1 + mixup],
        Geometry((128, 192), fit),
        cv2.INTER_NEAREST,
        augment,
        np.random.default_rng(seed),
    )
    assert example.pixels.shape == (128, 192, 3) and len(example.boxes)
    for box, channel, weight in zip(example.boxes, example.classes, example.weights, strict=True):
        lit = (np.abs(example.pixels[:, :, channel] - 255 * weight) <= 1) & (
            example.pixels[:, :, 2] == 0
        )
        ys, xs = np.nonzero(lit)
        np.testing.assert_allclose(box, [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1.01)


@pytest.mark.parametrize("factor", [0.5, 1.4])
@pytest.mark.parametrize(
    ("ours", "pillows"),
    [
        (colour.brightness, ImageEnhance.Brightness),
        (colour.contrast, ImageEnhance.Contrast),
        (colour.saturation, ImageEnhance.Color),
    ],
)
def test_colour_changes_equal_pillows(ours, pillows, factor):
    rgb = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    expected = np.asarray(pillows(Image.fromarray(rgb)).enhance(factor), int)
    np.testing.assert_allclose(ours(rgb[:, :, ::-1].copy(), factor)[:, :, ::-1], expected, atol=2)


def test_hue_wraps_around():
    red = np.full((2, 2, 3), (0, 0, 255), np.uint8)
    np.testing.assert_allclose(colour.hue(red, -18)[0, 0], (102, 0, 255), atol=8)


def test_the_cache_counts_a_large_photo_at_its_decoded_size(tmp_path):
    save_picture(tmp_path / "big.jpg", (1024, 1024))
    save_text(tmp_path / "big.xml", voc_text([("cat", (9, 9, 500, 500))], (1024, 1024)))
    samples = read_dataset(tmp_path).training().samples
    loader = Loader(samples, EVERYTHING, (64, 64), 1, cache_bytes=2**16)
    list(loader.epoch(0))
    (tmp_path / "big.jpg").unlink()
    assert len(list(loader.epoch(1))) == 1


@pytest.mark.parametrize(("flip", "lefts"), [(False, {40}), (True, {40, 140})])
def test_pictures_are_mirrored_only_if_the_recipe_says_so(flip, lefts):
    source, augment = marked((200, 300), (40, 60, 160, 140), 0, 1), Augment(crop=0, flip=flip)
    examples = [
        augmented([source], Geometry((200, 300)), 0, augment, np.random.default_rng(seed))
        for seed in range(12)
    ]
    assert {example.boxes[0, 0] for example in examples} == lefts


def test_a_letterboxed_batch_shows_what_prediction_does(few_shapes):
    sample = read_dataset(few_shapes).training().samples[0]
    plain = Augment(distort=False, crop=0, flip=False, size_range=(0, 0))
    batch = next(Loader([sample], plain, (192, 128), 1, fit="letterbox").epoch(0))
    view = Geometry((192, 128), "letterbox").view(sample.size)
    expected = view.pixels(cv2.imread(sample.path))[:, :, ::-1]
    assert np.abs(batch.images[0] - expected.astype(int)).mean() < 2  # training varies the filter
    assert (batch.images[0, :42] == 114).all()
    np.testing.assert_allclose(batch.boxes[0], view.to_input(sample.objects["box"]), atol=1e-3)


def test_a_seed_gives_the_batches_that_it_gave_in_the_first_release(few_shapes):
    batches = Loader(read_dataset(few_shapes).training().samples, EVERYTHING, (96, 128), 3).epoch(1)
    expected = ((160, 192), 4097.348, 94.2), ((64, 64), 1376.332, 81.4), ((64, 96), 2219.093, 102.2)
    for batch, (size, boxes, pixels) in zip(batches, expected, strict=True):
        assert batch.images.shape[1:3] == size
        assert batch.boxes.sum(dtype=float) == pytest.approx(boxes, abs=0.01)
        assert batch.images.mean() == pytest.approx(pixels, abs=0.5)


def test_a_crowd_is_no_object_to_train_on():
    objects = [([9, 9, 40, 40], 0, 1, True, False), ([20, 20, 60, 60], 1, 1, False, True)]
    source = Sample("", (64, 64), np.array(objects, OBJECT), 0), np.zeros((64, 64, 3), np.uint8)
    random = np.random.default_rng(0)
    example = augmented([source], Geometry((64, 64)), cv2.INTER_NEAREST, Augment(crop=0), random)
    assert example.classes.tolist() == [1]
