import contextlib
import io
import sys
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ppcommon.config import Nms
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.errors import UserError
from ppcommon.evaluation.coco_metrics import xywh
from ppcommon.evaluation.job import evaluate, evaluate_split
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.runtime.card import Card
from tests.blobs import blob_pipeline, grid

A, B, C = [0, 0, 10, 10], [20, 20, 40, 40], [60, 60, 90, 90]


def evaluation(pictures, found, model_classes=("cat", "dog")):
    samples = [
        Sample(f"{i}.jpg", (300, 300), np.array(objects, OBJECT), 100 + i)
        for i, objects in enumerate(pictures)
    ]
    split = Split("val", ("cat", "dog"), samples, {"cat": 4, "dog": 9})
    return Evaluation(
        split,
        Card("picodet", "m", model_classes, (32, 32), Nms()),
        [np.reshape(rows, (-1, 6)).astype(float) for rows in found],
    )


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1))
def test_the_twelve_figures_equal_pycocotools(seed):
    random, pictures, found, annotations = np.random.default_rng(seed), [], [], []
    for picture in range(6):
        boxes = (
            random.uniform(4, 150, (picture * 3, 2, 2))
            .cumsum(axis=1)
            .reshape(-1, 4)
            .astype(np.float32)
        )
        objects = [
            (
                box,
                random.integers(2),
                np.prod(box[2:] - box[:2]) * 0.7,
                random.random() < 0.1,
                False,
            )
            for box in boxes
        ]
        rows = [
            [
                *(box + random.normal(0, 2, 4) + [-4, -4, 4, 4]),
                random.random(),
                label ^ (random.random() < 0.2),
            ]
            for box, label, *_ in objects * 2
        ]
        pictures.append(objects)
        found.append(sorted(rows, key=lambda row: -row[4]))
        for box, label, area, crowd, _ in objects:
            ids = {
                "id": len(annotations) + 1,
                "image_id": 100 + picture,
                "category_id": (4, 9)[label],
            }
            annotations.append(
                ids | {"bbox": xywh(box[None])[0].tolist(), "area": area, "iscrowd": int(crowd)}
            )
    ours = evaluation(pictures, found)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": 100 + i} for i in range(6)],
            "annotations": annotations,
            "categories": [{"id": 4}, {"id": 9}],
        }
        truth.createIndex()
        theirs = COCOeval(truth, truth.loadRes(ours.coco_results()), "bbox")
        theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    figures = [-1 if value is None else value for value in list(ours.figures.values())[:12]]
    np.testing.assert_allclose(figures, theirs.stats, atol=1e-9)


def test_a_case_worked_out_by_hand():
    pictures = [[(A, 0, 100, False, False), (B, 1, 400, False, False)], [(C, 0, 900, False, False)]]
    found = [[[*A, 0.9, 0], [*B, 0.8, 0], [*C, 0.2, 0]], [[*C, 0.6, 0]]]
    figures = evaluation(pictures, found).figures
    assert figures["threshold"] == 0.4  # the middle of 0.2 to 0.6, where cats have an F1 of 0.8
    assert figures["VOC_AP50"] == pytest.approx((0.5 + 0.5 * 2 / 3) / 2)
    cats = figures["classes"][0]
    assert (cats["precision"], cats["recall"], cats["F1"]) == pytest.approx((2 / 3, 1, 0.8))
    assert figures["confusion"] == [
        {"true": "cat", "predicted": "cat", "count": 2},
        {"true": "dog", "predicted": "cat", "count": 1},
    ]
    assert figures["worst"] == [{"index": 0, "source": "0.jpg", "missed": 1, "false": 1}]


def test_difficult_objects_count_neither_way():
    pictures = [[(A, 0, 100, False, False), (B, 0, 400, False, True), (C, 0, 900, False, True)]]
    figures = evaluation(pictures, [[[*B, 0.9, 0], [*A, 0.8, 0]]]).figures
    assert (figures["AP"], figures["VOC_AP50"], figures["worst"]) == (pytest.approx(1), 1, [])


def test_a_difficult_object_excuses_only_its_own_class():
    pictures = [[(A, 0, 100, False, False), (B, 1, 400, False, True)]]
    assert evaluation(pictures, [[[*B, 0.9, 0], [*A, 0.8, 0]]]).figures["VOC_AP50"] == 0.5


def test_vocs_ap_takes_the_best_precision_at_each_recall_or_beyond():
    pictures = [[(A, 0, 100, False, False), (B, 0, 400, False, False)]]
    figures = evaluation(pictures, [[[*C, 0.9, 0], [*A, 0.8, 0], [*B, 0.7, 0]]]).figures
    assert figures["VOC_AP50"] == pytest.approx(2 / 3)


def test_the_models_classes_are_matched_by_name():
    result = evaluation(
        [[(A, 1, 100, False, False)]], [[[*B, 0.9, 1], [*A, 0.8, 0]]], ("dog", "bird")
    )
    assert result.ap == pytest.approx(1)
    assert result.coco_results() == [{"image_id": 100, "category_id": 9, "bbox": A, "score": 0.8}]


def test_no_detections_score_zero():
    assert evaluation([[(A, 1, 100, False, False)]], [[]]).figures["AP"] == 0


def jumble(seed):
    """Overlapping objects of two classes, with detections that repeat and confuse them."""
    random, pictures, found = np.random.default_rng(seed), [], []
    for count in (0, 3, 9, 14):
        corners = random.uniform(0, 40, (count, 2))
        boxes = np.concatenate([corners, corners + random.uniform(30, 50, (count, 2))], axis=1)
        flags = random.random((count, 2)) < 0.1
        pictures.append(
            [(b, random.integers(2), 900, *f) for b, f in zip(boxes, flags, strict=True)]
        )
        near = boxes.repeat(2, axis=0) + random.normal(0, 4, (2 * count, 4))
        scores = np.sort(random.integers(1, 20, 2 * count) / 20)[::-1]
        found.append(np.column_stack([near, scores, random.integers(2, size=2 * count)]))
    return evaluation(pictures, found)


@given(st.integers(0, 2**32 - 1))
def test_the_confusion_matrix_agrees_with_the_table_of_classes(seed):
    figures = jumble(seed).figures
    for row in figures["classes"]:
        true, made = (
            [cell for cell in figures["confusion"] if cell[side] == row["name"]]
            for side in ("true", "predicted")
        )
        hits = sum(cell["count"] for cell in true if cell in made)
        objects, detections = (sum(cell["count"] for cell in cells) for cells in (true, made))
        assert objects == row["objects"]
        assert row["recall"] == (hits / objects if objects else None)
        assert row["precision"] == (hits / detections if detections else None)


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1))
def test_either_judge_gives_the_same_figures(seed):
    ours = jumble(seed)
    with mock.patch.object(
        COCOeval, "accumulate", autospec=True, side_effect=COCOeval.accumulate
    ) as spy:
        theirs = replace(ours, judge="pycocotools").figures
    assert spy.called and theirs["judge"] == "pycocotools"
    assert list(theirs.values())[:12] == pytest.approx(list(ours.figures.values())[:12])


def test_a_judge_that_is_missing_gets_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocotools", None)
    with pytest.raises(UserError, match=r"pycocotools.*pip install"):
        evaluate(blob_pipeline(), [], None, 1, "pycocotools")


def test_caps_follow_the_split_and_ar100_stays_at_100(tmp_path):
    picture, boxes = grid(30, 8, 5)
    cv2.imwrite(str(tmp_path / "crowd.png"), picture)
    objects = np.array([(box, 0, 25, False, False) for box in boxes], OBJECT)
    split = Split("val", ("blob",), [Sample(str(tmp_path / "crowd.png"), (240, 240), objects, 0)])
    pipeline = blob_pipeline((240, 240), echoes=2)
    figures = evaluate_split(pipeline, split, 1).figures
    assert (figures["AP"], figures["AR100"]) == pytest.approx((1, 1 / 9))
    assert figures["max_detections"] == 1400
    capped = evaluate_split(replace(pipeline, card=pipeline.card.capped_at(300)), split, 1)
    assert len(capped.raw[0]) == 300


def test_pictures_are_named_without_their_folders_unless_they_have_namesakes():
    result = evaluation([[(A, 1, 100, False, False)]] * 3, [[]] * 3)
    paths = "/home/me/set/a/1.jpg", "/home/me/set/b/1.jpg", "/home/me/set/b/21.jpg"
    samples = [replace(s, path=path) for s, path in zip(result.split.samples, paths, strict=True)]
    worst = replace(result, split=replace(result.split, samples=samples)).worst()
    assert [picture["source"] for picture in worst] == ["a/1.jpg", "b/1.jpg", "21.jpg"]


@pytest.mark.parametrize(("height", "recall"), [(20, 1), (20.5, 0)])
def test_a_hit_needs_an_iou_of_a_half(height, recall):
    figures = evaluation([[(A, 0, 100, False, False)]], [[[0, 0, 10, height, 0.9, 0]]]).figures
    assert figures["classes"][0]["recall"] == recall


def test_a_second_box_for_one_object_is_no_hit_in_either_table():
    """It also overlaps the neighbour by over a half, but overlaps the taken object more."""
    objects = [(A, 0, 100, False, False), ([2, 0, 12, 10], 0, 100, False, False)]
    figures = evaluation([objects], [[[*A, 0.9, 0], [*A, 0.9, 0]]]).figures
    assert figures["classes"][0]["recall"] == 0.5
    assert [cell["count"] for cell in figures["confusion"]] == [1, 1, 1]
