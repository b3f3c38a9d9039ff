"""`train --keep`: the starting model goes on teaching some of its classes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from ppcommon.data.augment import Example
from ppcommon.data.loader import collate
from ppcommon.errors import UserError
from ppcommon.evaluation.matching import Matches
from ppcommon.runtime.card import Card
from ppcommon.training.job import detection_job
from ppcommon.training.keeping import Keeping
from ppcommon.training.kept_classes import with_kept_classes
from ppcommon.training.objectives import Objective, Pass, Step
from ppcommon.training.settings import TrainSettings
from ppcommon.training.teacher import Teacher
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint
from scripts.make_shapes import write_shapes
from tests.samples import SMALL, save_picture

STORED = Path(__file__).parents[2] / "stored/version-1.safetensors"
OLD, RENAMED, _ = read_checkpoint(STORED, picodet.FAMILY).card.classes
SHORT = {"weights": STORED, "epochs": 2, "batch": 4}


def relabelled(source, folder, names):
    """A copy of COCO data that lists these classes alone. One whose new name is None has no boxes."""
    shutil.copytree(source, folder)
    for path in folder.rglob("*.json"):
        labels = json.loads(path.read_text())
        listed = [each for each in labels["categories"] if each["name"] in names]
        boxed = {each["id"] for each in listed if names[each["name"]]}
        labels["categories"] = [c | {"name": names[c["name"]] or c["name"]} for c in listed]
        labels["annotations"] = [a for a in labels["annotations"] if a["category_id"] in boxed]
        path.write_text(json.dumps(labels))
    return folder


@pytest.fixture(scope="module")
def new(shapes, tmp_path_factory):
    """Only a class that the stored model lacks is labelled."""
    return relabelled(shapes, tmp_path_factory.mktemp("keep") / "new", {RENAMED: "new"})


def job_of(data, **options):
    settings = TrainSettings(weights=str(STORED), keep=OLD, **options)
    job = detection_job(picodet.FAMILY, data, settings, None)
    return with_kept_classes(job, settings.keep, job.start)


def ap_by_class(detector, data):
    return {each["name"]: each["AP"] for each in detector.evaluate(data).per_class()}


def test_a_kept_class_is_still_found_and_the_new_one_is_learned(new, shapes, stored, tmp_path):
    run = picodet.train(new, keep=OLD, out=tmp_path, **SHORT | {"epochs": 1})
    before, detector = ap_by_class(stored, shapes), picodet.load(run.best)
    assert detector.classes == ("new", OLD)
    assert ap_by_class(detector, shapes)[OLD] > 0.8 * before[OLD] > 0.2
    assert run.ap > 0.8 * before[RENAMED]


def test_it_resumes_when_the_starting_weights_are_gone(few_shapes, tmp_path, command):
    data = relabelled(few_shapes, tmp_path / "data", {RENAMED: "new"})
    options = SHORT | {"weights": shutil.copy(STORED, tmp_path), "keep": OLD}
    unbroken = picodet.train(data, out=tmp_path / "unbroken", **options)
    stopped = picodet.train(data, out=tmp_path / "run", callbacks=[lambda _: True], **options)
    Path(options["weights"]).unlink()

    words = "train", data, "--out", stopped.folder, "--resume"
    teacher = (stopped.folder / "teacher.safetensors").rename(tmp_path / "aside")
    assert "cannot resume without" in command(*words)[2]
    shutil.copy(unbroken.best, stopped.folder / "teacher.safetensors")
    assert "its teacher changed" in command(*words)[2]
    teacher.replace(stopped.folder / "teacher.safetensors")
    assert "began with keep" in command(*words, "--keep", RENAMED)[2]

    assert command(*words, "--keep", OLD)[0] == 0
    ours, theirs = (read_checkpoint(run.last, picodet.FAMILY) for run in (stopped, unbroken))
    for name, array in theirs.weights.items():
        np.testing.assert_array_equal(ours.weights[name], array)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": OLD[:-1]}, f"no class '{OLD[:-1]}' to keep. Did you mean '{OLD}'"),
        ({"keep": OLD, "weights": "none"}, "needs a detector to start from"),
    ],
)
def test_what_cannot_be_kept_is_refused(few_shapes, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        picodet.train(few_shapes, out=tmp_path, **SHORT | options)


def test_a_search_refuses_it(few_shapes, tmp_path):
    with pytest.raises(UserError, match="does not take --keep"):
        picodet.search(few_shapes, budget="1GFLOPs", keep=OLD, out=tmp_path)


def test_a_level_that_the_teacher_lacks_is_refused(new):
    job = job_of(new)
    fewer = replace(job.config, head=replace(job.config.head, strides=(16, 32, 64)))
    with pytest.raises(UserError, match="no head at stride 8"):
        with_kept_classes(job, [OLD], replace(job.start, config=fewer))


def test_classes_that_will_be_lost_are_named(few_shapes, tmp_path, capfd):
    data = relabelled(few_shapes, tmp_path / "data", {RENAMED: "new", OLD: None})
    assert job_of(data).card.classes.count(OLD) == 1 and "not kept" not in capfd.readouterr().err
    detection_job(picodet.FAMILY, data, TrainSettings(weights=str(STORED)), None)
    said = capfd.readouterr().err
    assert f"are not kept, so will not be found: {OLD}. `train --keep" in said
    assert f"other classes are dropped: {RENAMED}, " in said


def test_boxes_teach_a_kept_class_in_the_set_that_has_them(new, tmp_path):
    other = write_shapes(tmp_path / "other", train=8, val=3, seed=1)
    old = relabelled(other, tmp_path / "old", {OLD: OLD})
    empty = save_picture(tmp_path / "empty/0.jpg").parent
    job = job_of([new, old], backgrounds=str(empty))
    kept = job.card.classes.index(OLD)
    for sample in job.training.samples:
        assert (kept in sample.unlabelled) == Path(sample.path).is_relative_to(new)
    assert job.backgrounds[0].unlabelled == {kept}
    assert job.threshold is Matches.cautious_threshold


def test_the_threshold_stays_near_the_teachers_if_the_class_is_not_scored(new):
    job = job_of(new)

    def chosen(*scores):
        """When the first ten of these detections are hits, and there is nothing else to find."""
        places = np.arange(len(scores))
        targets = np.where(places < 10, places, -1)
        return job.threshold(
            Matches(np.array(scores), 0 * places, places, places, targets, np.array([10]))
        )

    assert chosen(*[0.99] * 10) == job.start.card.threshold
    assert chosen(*[0.99] * 10, *[0.905] * 10) == 0.91


class Unit(Objective):
    def passes(self, batch, step):
        step.forward(paddle.to_tensor(batch.images))
        yield Pass({"unit": paddle.ones([])})


MODELS = {
    "v1": (picodet, "picodet-s-320", SMALL),
    "v2": (picodet, "picodet-v2-xs-320", {}),
    "yolo": (ppyolo, "ppyolo-tiny-320", {}),
}


def random_start(package, name, changes):
    config = package.FAMILY.config(name, changes | {"size": 64})
    paddle.seed(0)
    model = package.FAMILY.build(config, 2)
    with paddle.no_grad():  # so that BatchNorm's statistics suit the weights
        for _ in range(8):
            model(paddle.rand([2, 64, 64, 3]) * 255)
    return Checkpoint(
        Card.of(package.FAMILY.name, name, ("a", "b"), config), config, model.arrays()
    )


@pytest.mark.parametrize("kind", MODELS)
def test_each_term_sees_a_change_only_where_the_teacher_has_a_say(kind):
    start, build = random_start(*MODELS[kind]), MODELS[kind][0].FAMILY.build
    teacher, model = Teacher.of(start, build), Teacher.of(start, build).model
    objective = Keeping(model, Unit(), teacher, {1: 1})
    pixels, whole = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), (0, 0, 64, 64)

    def terms(box, unlabelled):
        batch = collate([Example(pixels, np.array([box]), [0], [1], [(whole, unlabelled)])])
        [(losses, _)] = objective.passes(batch, Step(0, 0, model, None))
        return {name: value for name, value in losses.items() if name != "unit"}

    def changed(*example):
        """The terms that would move the neck."""
        moving = set()
        for name in terms(*example):
            model.clear_gradients()
            terms(*example)[name].backward()
            if model.neck.parameters()[0].grad.numpy().any():
                moving.add(name)
        return moving

    assert not objective.parameters()
    assert abs(sum(terms((0, 0, 9, 9), {1}).values()).item()) < 1e-4
    for parameter in (*model.neck.parameters(), *model.head.parameters()):
        parameter.set_value(parameter * 1.1 + 0.02)
    assert changed((0, 0, 9, 9), {1}) == {"kept_class", "kept_box", "features"}
    assert changed((0, 0, 9, 9), {0}) == {"features"}
    assert changed(whole, ()) == set()


def test_ppyolo_keeps_a_class_with_its_anchors_and_statistics(few_shapes, tmp_path):
    start = random_start(*MODELS["yolo"])
    save_checkpoint(start, tmp_path / "start.safetensors")
    options = SHORT | {"weights": tmp_path / "start.safetensors", "size": 32}
    run = ppyolo.train(few_shapes, keep=["b"], out=tmp_path / "run", **options)
    last = read_checkpoint(run.last, ppyolo.FAMILY)
    assert last.card.classes[-1] == "b" and run.history[-1].losses["kept_class"] > 0
    assert last.config.head.anchors == start.config.head.anchors
    for name in [name for name in start.weights if name.endswith(".variance")]:
        np.testing.assert_allclose(last.weights[name], start.weights[name], rtol=1e-5)
