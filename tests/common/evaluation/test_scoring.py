import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ppcommon.config import Nms
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.evaluation.coco_metrics import xywh
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.runtime.card import Card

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


def test_the_models_classes_are_matched_by_name():
    result = evaluation(
        [[(A, 1, 100, False, False)]], [[[*B, 0.9, 1], [*A, 0.8, 0]]], ("dog", "bird")
    )
    assert result.ap == pytest.approx(1)
    assert result.coco_results() == [{"image_id": 100, "category_id": 9, "bbox": A, "score": 0.8}]


def test_no_detections_score_zero():
    assert evaluation([[(A, 1, 100, False, False)]], [[]]).figures["AP"] == 0
