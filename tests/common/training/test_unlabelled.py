"""A class that a picture's data set does not label is not taught as background there."""

from dataclasses import replace

import cv2
import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from picodet.config import Loss
from picodet.loss import picodet_loss
from ppcommon.config import Augment
from ppcommon.data.augment import Example
from ppcommon.data.dataset import OBJECT, Sample
from ppcommon.data.loader import Loader, collate
from ppcommon.data.shrinking import shrunk
from ppcommon.layers.priors import priors_of
from ppcommon.layers.unlabelled import unlabelled_at
from ppcommon.training.objectives import on_device
from ppyolo.loss import yolo_loss
from tests.picodet.test_loss import ASSIGNERS, random_maps
from tests.reference import as_levels

PLAIN = Augment(distort=False, crop=0, flip=False, size_range=(0, 0))
WHOLE, LEFT = (0, 0, 128, 128), (0, 0, 64, 128)
BOX = (10, 20, 55, 90)


@pytest.fixture
def two_sets(tmp_path):
    """A red picture in which class 1 is unlabelled, and a blue one in which class 0 is."""
    samples = []
    for class_id, colour in enumerate([(0, 0, 255), (255, 0, 0)]):
        path = str(tmp_path / f"{class_id}.bmp")
        cv2.imwrite(path, np.full((96, 96, 3), colour, np.uint8))
        objects = np.array([((30, 30, 60, 60), class_id, 1, False, False)], OBJECT)
        samples.append(Sample(path, (96, 96), objects, 0, frozenset({1 - class_id})))
    return samples * 8


def unlabelled_pixels(batch):
    """[N, H, W, 2]"""
    count, height, width, _ = batch.images.shape
    levels = as_levels([paddle.zeros([count, height, width, 1])], [1])
    found = unlabelled_at(on_device(batch)[1].unlabelled, levels, height * width, 2)
    return found.numpy().reshape(count, height, width, 2)


@pytest.mark.parametrize("changes", [{}, {"zoom": 1}, {"mosaic": 1}, {"mixup_until": 1}])
def test_each_part_of_an_example_keeps_its_own_sets_classes(two_sets, changes):
    batch = next(Loader(two_sets, replace(PLAIN, **changes), (64, 96), 16).epoch(0))
    unlabelled, pixels = unlabelled_pixels(batch), batch.images
    red, blue = ((pixels[..., channel] > 0) & (pixels[..., 1] == 0) for channel in (0, 2))
    assert unlabelled[red, 1].all() and unlabelled[blue, 0].all()
    assert unlabelled[red & ~blue, 0].mean() < 0.05 > unlabelled[blue & ~red, 1].mean()


def test_clutter_and_backgrounds_are_background_for_every_class(two_sets):
    assert next(Loader(two_sets, replace(PLAIN, clutter=1), (64, 64), 4).epoch(0))[4] is None
    empty = replace(two_sets[1], objects=np.zeros(0, OBJECT), unlabelled=frozenset())
    batch = next(Loader(two_sets[:1], PLAIN, (64, 64), 2, backgrounds=[empty]).epoch(0))
    assert (unlabelled_pixels(batch).any(axis=(1, 2, 3)) == batch.weights.any(axis=1)).all()


def test_a_batch_with_nothing_unlabelled_copies_nothing_more(two_sets):
    samples = [replace(each, unlabelled=frozenset()) for each in two_sets]
    batch = next(Loader(samples, replace(PLAIN, mosaic=0.5), (64, 64), 8).epoch(0))
    assert on_device(batch)[1].unlabelled is None


def batch_of(class_id, *regions, side=128):
    pixels = np.zeros((side, side, 3), np.uint8)
    return collate([Example(pixels, np.array([BOX]), [class_id], [1], regions)])


def test_regions_shrink_with_their_batch():
    smaller = shrunk(batch_of(0, (LEFT, {1})), (128, 128), (64, 64))
    assert unlabelled_pixels(smaller)[0, :, :, 1].mean(axis=0).tolist() == [1] * 32 + [0] * 32


def test_priors_on_the_inputs_edge_are_covered():
    levels = random_maps(np.random.default_rng(0), 1, side=96)
    regions = on_device(batch_of(0, ((0, 0, 96, 96), {0}), side=96))[1].unlabelled
    assert unlabelled_at(regions, levels, len(priors_of(levels)), 1).all()


def gradients(levels, losses):
    """[cells, channels]"""
    found = paddle.grad(sum(losses.values()), [level.raw for level in levels])
    return np.concatenate([each.numpy().reshape(-1, each.shape[3]) for each in found])


def pico_gradients(batch, assigner="simota"):
    levels = random_maps(np.random.default_rng(0), 1)
    return gradients(levels, picodet_loss(levels, on_device(batch)[1], Loss(assigner)))


@pytest.mark.parametrize("assigner", ASSIGNERS)
def test_picodet_learns_as_if_it_lacked_the_class(assigner, either_ops):
    found = pico_gradients(batch_of(0, (WHOLE, {1})), assigner)
    without = as_levels(
        [
            paddle.to_tensor(np.delete(level.raw.numpy(), 1, axis=3), stop_gradient=False)
            for level in random_maps(np.random.default_rng(0), 1)
        ]
    )
    losses = picodet_loss(without, on_device(batch_of(0))[1], Loss(assigner))
    assert not found[:, 1].any()
    np.testing.assert_allclose(np.delete(found, 1, axis=1), gradients(without, losses), atol=1e-6)


def test_picodet_learns_the_class_as_background_in_the_other_cells():
    x = priors_of(random_maps(np.random.default_rng(0), 1))[:, 0]
    np.testing.assert_array_equal(pico_gradients(batch_of(0, (LEFT, {1})))[:, 1] > 0, x > 64)


@pytest.mark.parametrize("assigner", ASSIGNERS)
def test_picodet_still_learns_the_boxes_that_such_a_class_has(assigner, either_ops):
    plain, found = (pico_gradients(batch_of(1, (WHOLE, ids)), assigner) for ids in ((), {1}))
    positive = plain[:, 3:].any(axis=1)
    assert positive.any() and not found[~positive, 1].any()
    np.testing.assert_allclose(found[positive], plain[positive], atol=1e-6)


def test_picodet_v2_leaves_the_class_alone_too():
    levels = random_maps(np.random.default_rng(0), 1, classes=3 + 1)
    settings = picodet.FAMILY.config("picodet-v2-xs-320").loss
    losses = picodet_loss(levels, on_device(batch_of(0, (WHOLE, {1})))[1], settings, True, 0.9)
    assert gradients(levels, losses)[:, :3].any(axis=0).tolist() == [True, False, True]


def yolo_gradients(batch, logits):
    """[anchors, 3] for objectness and two classes, when every anchor has these logits of them."""
    config, cell = ppyolo.FAMILY.config("ppyolo-tiny-320"), np.float32([0, 0, 0, 0, *logits] * 3)
    raw = [np.tile(cell, (1, 128 // stride, 128 // stride, 1)) for stride in config.strides]
    levels = as_levels([paddle.to_tensor(x, stop_gradient=False) for x in raw], config.strides)
    losses = yolo_loss(levels, on_device(batch)[1], config.head, config.loss)
    return gradients(levels, losses).reshape(-1, 7)[:, 4:]


def test_yolo_may_find_the_unlabelled_class_but_not_a_labelled_one(either_ops):
    batch, corner = batch_of(0, (WHOLE, {1})), -1
    assert yolo_gradients(batch, (2, -12, 5))[corner] == pytest.approx([0, 0, 0], abs=1e-4)
    score = 1 / (1 + np.exp(-2)) / 2
    slopes = np.array([1 - 2 * score, 0.5, 0]) * score / (1 - score)  # of −ln(1 − score)
    assert yolo_gradients(batch, (2, 0, 5))[corner] == pytest.approx(slopes, abs=1e-5)


def test_yolo_is_unchanged_at_objects_and_in_the_other_cells(either_ops):
    plain, found = (yolo_gradients(batch_of(0, (LEFT, ids)), (2, 0, 5)) for ids in ((), {1}))
    positive = plain[:, 0] < 0
    assert positive.sum() == 1 and (found[positive] == plain[positive]).all()
    assert (found[-3:] == plain[-3:]).all() and found[0, 0] < plain[0, 0]
