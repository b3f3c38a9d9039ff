"""Tiles, other sizes and backgrounds, from training to evaluation and exports."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import picodet
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.errors import UserError
from ppcommon.evaluation.alarms import Alarms, false_alarms
from ppcommon.evaluation.job import evaluate_split
from ppcommon.evaluation.matching import match
from tests.blobs import blob_pipeline, grid
from tests.samples import QUICK, save_picture, save_text


def split_of(boxes, path="", size=(900, 900)):
    objects = np.array([(box, 0, 1, False, False) for box in boxes], OBJECT)
    return Split("val", ("blob",), [Sample(str(path), size, objects, 0)])


def test_a_tiled_model_is_scored_in_tiles(tmp_path):
    picture, boxes = grid(6, 80, 14)
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    split = split_of(boxes, tmp_path / "a.png", picture.shape[:2])
    assert evaluate_split(blob_pipeline(least=12), split, 1).ap == 0
    assert evaluate_split(blob_pipeline(least=12, tile=128), split, 1).ap == pytest.approx(1)


def test_a_runs_tile_is_stored_used_and_exported(few_shapes, picture, tmp_path):
    run = picodet.train(few_shapes, out=tmp_path / "run", tile=192, **QUICK | {"epochs": 1})
    detector = picodet.load(run.best)
    assert run.history[0].pictures > 8
    assert detector.evaluate(few_shapes).figures["tile"] == 192
    assert detector.evaluate(few_shapes, tile=0).figures["tile"] is None
    usual, tiled, whole = (detector.predict(picture, 0.0, tile=n) for n in (None, 192, 0))
    assert len(usual) == len(tiled) > len(whole)
    assert picodet.load(detector.export("onnx", tmp_path / "export")).card.tile == 192
    with pytest.raises(UserError, match="at least 64"):
        detector.predict(picture, tile=10)


def test_eval_and_export_take_another_size(detector, shapes, tmp_path):
    larger = detector.evaluate(shapes, size="128x160")
    assert larger.figures["size"] == [128, 160] and larger.ap != detector.evaluate(shapes).ap
    exported = picodet.load(detector.export("onnx", tmp_path, size="128x160"))
    assert exported.evaluate(shapes).ap == pytest.approx(larger.ap, abs=1e-3)
    with pytest.raises(UserError, match="size is fixed"):
        exported.evaluate(shapes, size=96)
    with pytest.raises(UserError, match="multiple of 32"):
        detector.evaluate(shapes, size=100)


def test_false_alarms_are_counted_at_the_models_threshold(tmp_path):
    cv2.imwrite(str(tmp_path / "four.png"), grid(2, 64, 20)[0])  # scored 0.9, 0.8, 0.7 and 0.6
    cv2.imwrite(str(tmp_path / "none.png"), np.zeros((64, 64, 3), np.uint8))
    save_text(tmp_path / "broken.png", "no picture")
    alarms = false_alarms(blob_pipeline(threshold=0.75), tmp_path, [])
    assert alarms == Alarms(0.75, 2, 1, {"blob": 2})


def test_backgrounds_are_trained_on_and_then_not_scored(few_shapes, command):
    for name in "abcd":
        save_picture(Path(f"empty/{name}.png"))
    shutil.copy(few_shapes / "val/val-0001.jpg", "empty")  # it has objects, so it is no background
    options = QUICK | {"batch": 2, "backgrounds": "empty"}
    run = picodet.train(few_shapes, out="run", callbacks=[lambda _: True], **options)
    assert run.history[0].pictures == 10
    words = ["eval", "run", few_shapes, "--backgrounds=empty", "--json=figures.json"]
    assert "trained on every picture" in command(*words)[2]
    save_picture(Path("empty/new.png"))
    assert " of 1 backgrounds" in command(*words)[1]
    assert json.loads(Path("figures.json").read_text())["backgrounds"]["pictures"] == 1
    with pytest.raises(UserError, match="backgrounds changed"):
        picodet.train(few_shapes, out="run", resume=True)
    with pytest.raises(UserError, match="no such folder"):
        picodet.train(few_shapes, out="other", **options | {"backgrounds": "absent"})


@pytest.mark.parametrize(
    ("scores", "expected"), [([0.15] + [0.8] * 19, 0.6), ([0.305] * 20, 0.3), ([0.04] * 20, None)]
)
def test_one_faint_object_does_not_sink_the_stored_threshold(scores, expected):
    boxes = grid(5, 20, 10)[1][:20]
    matches = match(split_of(boxes), [np.column_stack([boxes, sorted(scores)[::-1], [0] * 20])])
    assert matches.cautious_threshold() == expected
    assert (matches.best_threshold() or 0) < 0.2
