import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

import picodet
import ppyolo
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.data.shrinking import shrunk
from ppcommon.runtime.origin import unpacked
from ppcommon.training.distilling import counterparts, imitation
from ppcommon.training.teacher import Teacher
from ppcommon.weights.checkpoint import read_checkpoint, save_checkpoint
from tests.samples import QUICK

PATH = Path(__file__).parents[2] / "stored/version-1.safetensors"
STORED = read_checkpoint(PATH, picodet.FAMILY)


@pytest.fixture(scope="module")
def batch(few_shapes):
    samples = read_dataset(few_shapes).training().samples
    return next(Loader(samples, STORED.config.finetune.augment, (96, 128), 4).epoch(0))


def grids(size, strides):
    return tuple((-(-size[0] // n), -(-size[1] // n), n) for n in strides)


def cells(levels):
    """The centre of each, as a share of the input, and its size likewise."""
    size = np.multiply(levels[0][:2], levels[0][2])
    centres = [(np.argwhere(np.ones((h, w))) + 0.5) * stride / size for h, w, stride in levels]
    sides = [np.tile(stride / size, (h * w, 1)) for h, w, stride in levels]
    return np.concatenate(centres), np.concatenate(sides)


sizes = st.tuples(*[st.integers(1, 6).map(lambda n: 32 * n)] * 2)
strides = st.sampled_from([(8, 16, 32), (8,), (16, 32), (8, 16)])


@given(sizes, strides, sizes, strides)
def test_a_priors_counterparts_lie_at_its_place(size, levels, their_size, their_levels):
    ours, theirs = grids(size, levels), grids(their_size, their_levels)
    (centres, _), (their_centres, sides) = cells(ours), cells(theirs)
    options = counterparts(ours, theirs, len(centres))
    assert (np.abs(their_centres[options] - centres[:, None]) <= sides[options] / 2 + 1e-9).all()


def test_a_level_stands_for_those_that_the_model_lacks():
    options = counterparts(grids((32, 32), (16,)), grids((32, 32), (8, 16, 32)), 4)
    assert options.tolist() == [[5, 16, 20], [7, 17, 20], [13, 18, 20], [15, 19, 20]]


def test_a_model_has_nothing_to_learn_from_itself_and_little_from_a_closer_look(batch):
    teacher = Teacher.of(STORED, picodet.FAMILY.build)
    model, images = teacher.model, paddle.to_tensor(batch.images)
    lesson = teacher.lesson(images, model.strides)
    assert sum(map(float, imitation(model, model(images), lesson).values())) < 1e-4
    smaller = model(paddle.to_tensor(shrunk(batch, (96, 128), (64, 96)).images))
    others = teacher.lesson(paddle.to_tensor(np.roll(batch.images, 1, 0)), model.strides)
    right, wrong = (imitation(model, smaller, each) for each in (lesson, others))
    assert all(0 < float(right[name]) < 0.7 * float(wrong[name]) for name in right)


def test_a_shrunk_batch_keeps_its_boxes_on_their_objects(batch):
    small = shrunk(batch, (96, 128), (64, 64))
    assert small.images.shape == (4, 64, 64, 3)
    np.testing.assert_allclose(small.boxes * [2, 1.5, 2, 1.5], batch.boxes, rtol=1e-6)


def test_a_student_is_taught_by_name_and_resumes_without_its_teachers_file(few_shapes, tmp_path):
    teacher = shutil.copy(PATH, tmp_path / "teacher.safetensors")
    options = QUICK | {"teacher": teacher, "classes": ["disc", "square=box"]}
    options["set"] = QUICK["set"] | {"head.strides": [16, 32]}
    whole = picodet.train(few_shapes, **options, out=tmp_path / "whole")
    assert whole.history[0].losses["taught_class"] > 0 < whole.history[0].losses["taught_box"]
    assert picodet.load(whole.best).card.size == (64, 64)
    picodet.train(few_shapes, **options, out=tmp_path / "cut", callbacks=[lambda _: True])
    teacher.unlink()
    resumed = picodet.train(few_shapes, out=tmp_path / "cut", resume=True)
    np.testing.assert_equal(load_file(resumed.last), load_file(whole.last))


def test_a_student_has_seen_its_teachers_pictures(few_shapes, trained, tmp_path):
    run = picodet.train(few_shapes, **QUICK | {"epochs": 1}, teacher=trained, out=tmp_path / "run")
    theirs, ours = (unpacked(picodet.load(r.best).card.origin.trained_on) for r in (trained, run))
    assert theirs and theirs <= ours


def test_a_yolo_teaches_a_yolo(few_shapes, tmp_path):
    options = {"model": "ppyolo-tiny-320", "weights": "none", "epochs": 1, "batch": 4}
    first = ppyolo.train(few_shapes, **options, size=96, out=tmp_path / "teacher")
    run = ppyolo.train(few_shapes, **options, size=64, teacher=first, out=tmp_path / "student")
    assert run.history[0].losses["taught_class"] > 0


def test_teachers_that_cannot_teach_are_refused(few_shapes, tmp_path):
    strange = replace(STORED, card=replace(STORED.card, classes=("a", "b", "c")))
    save_checkpoint(strange, tmp_path / "strange.safetensors")
    for changes, message in [
        ({"teacher": tmp_path / "strange.safetensors"}, "knows none of the classes"),
        ({"teacher": tmp_path / "nothing"}, "no such file"),
        ({"teacher": PATH, "keep": "disc"}, "Leave out --teacher"),
    ]:
        with pytest.raises(picodet.UserError, match=message):
            picodet.train(few_shapes, **QUICK, **changes, out=tmp_path / "run")
