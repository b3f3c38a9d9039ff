import csv
import errno
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import picodet
import ppyolo
from ppcommon.config_files import write_config
from ppcommon.data import loader
from ppcommon.errors import UserError
from ppcommon.runtime.geometry import Geometry
from ppcommon.training import run as run_module
from ppcommon.training.job import detection_job
from ppcommon.training.run_folder import RunFolder
from ppcommon.training.settings import TrainSettings
from ppcommon.training.trainer import Trainer
from tests.blobs import grid
from tests.samples import PLAIN, QUICK, QUICK_WORDS, SMALL, save_picture, save_text, voc_text


def assert_same_weights(a, b):
    a, b = load_file(a), load_file(b)
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], name)


def interrupt_after(monkeypatch, epochs):
    learn = Trainer._learn

    def interrupted(self, number):
        if number > epochs:
            raise KeyboardInterrupt
        return learn(self, number)

    monkeypatch.setattr(Trainer, "_learn", interrupted)


def test_it_learns_from_scratch_and_leaves_its_records(trained):
    assert trained.ap50 > 0.5
    assert {"curves.png", "batch.jpg", "config.yml", "tensorboard"} <= {
        p.name for p in trained.folder.iterdir()
    }
    with (trained.folder / "history.csv").open() as file:
        assert max(float(row["AP"] or 0) for row in csv.DictReader(file)) == trained.ap


def test_ap_is_the_same_in_training_alone_and_exported(trained, detector, exported, shapes):
    alone = detector.evaluate(shapes)
    assert alone.ap == pytest.approx(trained.ap, abs=1e-6)
    assert exported.evaluate(shapes).ap == pytest.approx(trained.ap, abs=1e-3)
    assert alone.matches.cautious_threshold() == detector.card.threshold == exported.card.threshold


@pytest.mark.parametrize(
    ("package", "options"),
    [
        (picodet, {"set": SMALL | {"finetune.ema_cycle": 2}}),
        (ppyolo, {"model": "ppyolo-tiny-320", "recipe": "paper", "set": {}}),
    ],
    ids=["picodet", "ppyolo"],
)
def test_a_resumed_run_ends_as_an_unbroken_one(package, options, few_shapes, tmp_path, monkeypatch):
    options = QUICK | {"epochs": 4} | options
    whole = package.train(few_shapes, out=tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, 2)
        package.train(few_shapes, out=tmp_path / "broken", **options)
    resumed = package.train(few_shapes, out=tmp_path / "broken", resume=True, workers=3)
    assert_same_weights(whole.last, resumed.last)
    assert_same_weights(whole.best, resumed.best)
    assert [epoch.ap for epoch in resumed.history] == [epoch.ap for epoch in whole.history]


def test_a_killed_process_frees_its_folder_and_resumes(few_shapes, tmp_path, command):
    words = ["train", str(few_shapes), *QUICK_WORDS, "--epochs=6"]
    process = subprocess.Popen(
        [sys.executable, "-m", "picodet", *words, "--out=killed"], stderr=subprocess.DEVNULL
    )
    while process.poll() is None and not Path("killed/last.safetensors").exists():
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert command(*words, "--out=killed", "--resume")[0] == command(*words, "--out=whole")[0] == 0
    assert_same_weights("killed/last.safetensors", "whole/last.safetensors")


def test_a_run_reads_no_freed_or_unset_memory(few_shapes, tmp_path, command):
    """glibc is told to fill such memory with junk."""
    words = ["train", str(few_shapes), *QUICK_WORDS, "--epochs=1"]
    poison = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}
    line = [sys.executable, "-m", "picodet", *words, "--out=poisoned"]
    subprocess.run(line, env=os.environ | poison, check=True)
    assert command(*words, "--out=clean")[0] == 0
    assert_same_weights("poisoned/last.safetensors", "clean/last.safetensors")


def test_resuming_never_replaces_a_model_that_it_cannot_go_on_from(trained, few_shapes, tmp_path):
    shutil.copy(trained.best, tmp_path)
    with pytest.raises(UserError, match="holds a model"):
        picodet.train(few_shapes, out=tmp_path, resume=True, **QUICK)
    assert_same_weights(trained.best, tmp_path / "best.safetensors")


def test_a_kill_between_the_two_checkpoints_loses_neither(few_shapes, shapes, tmp_path):
    run = picodet.train(few_shapes, out=tmp_path / "run", **QUICK | {"epochs": 1})
    run.best.rename(tmp_path / "best.safetensors")
    with pytest.raises(UserError, match="validation pictures changed"):
        picodet.train(few_shapes, out=run.folder, resume=True, val=shapes)
    picodet.train(few_shapes, out=run.folder, resume=True)
    assert_same_weights(run.best, tmp_path / "best.safetensors")


def test_resume_takes_the_newest_run_even_if_it_saved_nothing(command, few_shapes):
    words = ["train", few_shapes, *QUICK_WORDS, "--epochs=1"]
    command(*words)
    save_text(Path("runs/train-2/config.yml"), "")
    assert "runs/train-2/best" in command(*words, "--resume")[1]


def test_a_run_is_not_overwritten_shared_or_changed(trained, shapes, tmp_path):
    with pytest.raises(UserError, match="already holds a run"):
        picodet.train(shapes, out=trained.folder, **QUICK)
    with pytest.raises(UserError, match="began with epochs 32"):
        picodet.train(shapes, out=trained.folder, resume=True, epochs=30)
    with RunFolder(tmp_path).claimed(False, "mark"), pytest.raises(UserError, match="Another run"):
        picodet.train(shapes, out=tmp_path, **QUICK)


@pytest.mark.parametrize("fault", ["full disk", "dead worker"])
def test_a_fault_leaves_the_last_checkpoint_whole(fault, few_shapes, tmp_path, monkeypatch):
    module, name = (os, "fsync") if fault == "full disk" else (loader.Loader, "_example")
    real, saved = getattr(module, name), []

    def failing(*arguments):
        if (tmp_path / "history.csv").exists():
            saved.append((tmp_path / "last.safetensors").read_bytes())
            raise OSError(errno.ENOSPC, fault)
        return real(*arguments)

    monkeypatch.setattr(module, name, failing)
    with pytest.raises(OSError, match=fault):
        picodet.train(few_shapes, out=tmp_path, workers=2, **QUICK)
    assert (tmp_path / "last.safetensors").read_bytes() == saved[0]
    assert not list(tmp_path.glob(".*partial"))
    assert picodet.load(tmp_path / "best.safetensors").classes == ("triangle", "square", "disc")


def test_limits_on_time_and_patience(few_shapes, tmp_path, monkeypatch):
    options = QUICK | {"epochs": 9}
    assert len(picodet.train(few_shapes, out=tmp_path / "a", minutes=1e-5, **options).history) == 1
    scores = iter([0.1, 0.5, 0.5, 0.3, 0.9])
    monkeypatch.setattr(
        "ppcommon.training.trainer.coco_metrics", lambda *_: ({"AP": next(scores), "AP50": 1}, [])
    )
    run = picodet.train(few_shapes, out=tmp_path / "b", patience=2, **options)
    assert (len(run.history), run.ap) == (4, 0.5)


def test_without_a_split_eval_uses_the_pictures_that_training_set_aside(few_shapes, tmp_path):
    shutil.copytree(few_shapes / "train", tmp_path / "data/pictures")
    shutil.copy(few_shapes / "annotations/train.json", tmp_path / "data/labels.json")
    run = picodet.train(tmp_path / "data", out=tmp_path / "data/run", **QUICK)
    moved = (tmp_path / "data").rename(tmp_path / "moved")
    detector = picodet.load(moved / "run" / run.best.name)
    expected = job_for(moved).validation.samples
    assert [s.path for s in detector.evaluate(moved).split.samples] == [s.path for s in expected]
    assert len(detector.evaluate(moved, split="all").split.samples) == 8


def test_a_callback_stops_a_run_evaluated_saved_and_resumable(few_shapes, tmp_path, monkeypatch):
    plan_for = run_module.plan_for
    monkeypatch.setattr(run_module, "plan_for", lambda *a: replace(plan_for(*a), evaluate_every=3))
    options, seen = QUICK | {"epochs": 3}, []
    job = partial(detection_job, picodet.FAMILY, few_shapes)

    def train(out, callbacks=(), **more):
        given = options | {"out": tmp_path / out} | more
        return run_module.train(picodet.FAMILY, job, given, callbacks=callbacks)

    stopped = train("a", [lambda epoch: epoch.number == 2, seen.append, lambda _: 5])
    assert [(epoch.number, epoch.ap) for epoch in seen] == [(1, None), (2, None)]
    assert len(stopped.history) == 2 and stopped.history[-1].ap is not None
    assert stopped.best.exists()
    assert_same_weights(train("a", resume=True).last, train("whole").last)


def test_a_run_resumes_on_moved_data_but_not_on_changed_data(few_shapes, tmp_path):
    data = shutil.copytree(few_shapes, tmp_path / "data")
    picodet.train(data, out=tmp_path / "run", minutes=1e-5, **QUICK)

    def other_picture(copy):
        shutil.copy(copy / "train/train-0002.jpg", copy / "train/train-0001.jpg")

    def other_label(copy):
        content = json.loads((copy / "annotations/val.json").read_text())
        content["annotations"][0]["bbox"][2] -= 1
        save_text(copy / "annotations/val.json", json.dumps(content))

    for change, what in (
        (other_picture, "training pictures' content"),
        (other_label, "validation labels"),
        (lambda copy: (copy / "train/train-0001.jpg").unlink(), "training pictures"),
    ):
        change(copy := shutil.copytree(data, tmp_path / what))
        with pytest.raises(UserError, match=f"its {what} changed"):
            picodet.train(copy, out=tmp_path / "run", resume=True)
    moved = data.rename(tmp_path / "moved")
    assert len(picodet.train(moved, out=tmp_path / "run", resume=True).history) == 2


def job_for(data, **changes):
    return detection_job(picodet.FAMILY, data, TrainSettings(weights="none", set=changes), None)


def test_stored_caps_follow_the_data_unless_they_were_chosen(tmp_path):
    for name, count in (("train/a", 30), ("train/b", 1), ("val/c", 1)):
        save_picture(tmp_path / f"{name}.png", (240, 240))
        objects = [("blob", box) for box in grid(count, 8, 5)[1]]
        save_text(tmp_path / f"{name}.xml", voc_text(objects, (240, 240)))
    nms = job_for(tmp_path).card.nms
    assert (nms.max_detections, nms.candidates_per_class) == (1400, 14000)
    for cap in (100, 40):
        card = job_for(tmp_path, **{"nms.max_detections": cap}).card
        assert (card.nms.max_detections, card.caps_follow_data) == (cap, False)
    own = save_text(tmp_path / "own.yml", "base: picodet-s-320\nnms: {max_detections: 100}")
    write_config(picodet.FAMILY.config(own), whole := tmp_path / "whole.yml")
    for config, cap in ((own, 100), (whole, 1400)):
        settings = TrainSettings(weights="none", model=config)
        assert (
            detection_job(picodet.FAMILY, tmp_path, settings, None).card.nms.max_detections == cap
        )


def test_a_run_resumes_without_its_config_file(few_shapes, tmp_path):
    own = save_text(tmp_path / "own.yml", "base: picodet-s-320")
    options = QUICK | {"model": own, "epochs": 2, "out": tmp_path / "run"}
    picodet.train(few_shapes, callbacks=[lambda _: True], **options)
    Path(own).unlink()
    assert len(picodet.train(few_shapes, out=tmp_path / "run", resume=True).history) == 2


def test_a_validation_picture_that_is_also_trained_on_is_not_scored(few_shapes, tmp_path):
    data = shutil.copytree(few_shapes, tmp_path / "data")
    shutil.copy(data / "train/train-0001.jpg", data / "val/val-0002.jpg")
    scored = [Path(sample.path).stem for sample in job_for(data).scored().samples]
    assert scored == ["val-0001", "val-0003"]


def test_letterboxing_holds_from_training_to_the_export(few_shapes, tmp_path, monkeypatch):
    batches = []
    monkeypatch.setattr(RunFolder, "show_batch", lambda _, batch, __: batches.append(batch))
    changes = {"fit": "letterbox", "interpolation": "bilinear", "finetune.augment.crop": 0}
    run = picodet.train(few_shapes, out=tmp_path / "run", **QUICK | {"set": PLAIN | changes})
    assert (batches[0].images[:, :5] == 114).all()
    detector = picodet.load(run.best)
    exported = picodet.load(detector.export("onnx", tmp_path / "export"))
    assert detector.card.geometry == exported.card.geometry
    assert exported.card.geometry == Geometry((64, 64), "letterbox", "bilinear")
