"""COCO's twelve figures, by faster-coco-eval or by pycocotools.

Both keep a record for every picture and class, filled or not. Classes are scored independently, so
they are given one class at a time, on only the pictures that have it.
"""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, Literal, get_args

import faster_coco_eval
import numpy as np

from ppcommon.arrays import Array
from ppcommon.data.dataset import OBJECT, Split
from ppcommon.errors import UserError, require, suggestion
from ppcommon.evaluation.detecting import Found

Judge = Literal["own", "pycocotools"]
Figures = dict[str, float | None]

_SIZES = {"small": 1, "medium": 2, "large": 3}
_RECALL_CAPS = (1, 10, 100)
_EVERYWHERE = np.array([((-1e6, -1e6, 1e6, 1e6), 0, 1, True, False)], OBJECT)


def check_judge(judge: str) -> None:
    if judge not in get_args(Judge):
        raise UserError(f"There is no judge '{judge}'. {suggestion(judge, get_args(Judge))}")
    if judge == "pycocotools":
        require("judge", "pycocotools")


def coco_metrics(
    split: Split, found: list[Found], max_detections: int, judge: Judge = "own"
) -> tuple[Figures, list[Figures]]:
    """The overall figures and each class's. A figure with no objects behind it is None."""
    caps = sorted({*_RECALL_CAPS, max(100, max_detections)})
    objects, object_pictures = _with_pictures([sample.objects for sample in split.samples])
    rows, row_pictures = _with_pictures(found)
    count = len(split.classes)
    precision = np.full((10, count, 4), -1.0)  # IoU, class, size
    recall = np.full((10, count, 4, len(caps)), -1.0)  # and cap
    groups = zip(_by_class(objects["class_id"], count), _by_class(rows[:, 5], count), strict=True)
    for label, (true, made) in enumerate(groups):
        if len(true):
            # Where the class is not labelled, a crowd that fills the picture excuses what misses.
            excused = [
                i for i in np.unique(row_pictures[made]) if label in split.samples[i].unlabelled
            ]
            truths = _truths(
                np.concatenate([objects[true], np.repeat(_EVERYWHERE, len(excused))]),
                np.concatenate([object_pictures[true], np.array(excused, int)]),
            )
            scores = _scored(truths, _results(rows[made], row_pictures[made]), caps, judge)
            precision[:, label] = scores["precision"][:, :, 0, :, -1].mean(axis=1)
            recall[:, label] = scores["recall"][:, 0]
    overall = {
        "AP": _mean(precision[..., 0]),
        "AP50": _mean(precision[0, :, 0]),
        "AP75": _mean(precision[5, :, 0]),
        **{f"AP_{name}": _mean(precision[..., size]) for name, size in _SIZES.items()},
        **{f"AR{cap}": _mean(recall[:, :, 0, index]) for index, cap in enumerate(_RECALL_CAPS)},
        **{f"AR_{name}": _mean(recall[:, :, size, -1]) for name, size in _SIZES.items()},
    }
    per_class = [
        {"AP": _mean(precision[:, label, 0]), "AP50": _mean(precision[0, label, :1])}
        for label in range(count)
    ]
    return overall, per_class


def xywh(boxes: Array) -> Array:
    return np.concatenate([boxes[:, :2], boxes[:, 2:].astype(np.float64) - boxes[:, :2]], axis=1)


def _with_pictures(parts: list[Array]) -> tuple[Array, Array]:
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _by_class(classes: Array, count: int) -> Iterator[Array]:
    order = np.argsort(classes, kind="stable")
    return iter(np.split(order, np.searchsorted(classes[order], np.arange(1, count))))


def _scored(
    truths: list[dict[str, Any]], results: list[dict[str, Any]], caps: list[int], judge: Judge
) -> dict[str, Array]:
    """One class's precision and recall, as COCO's evaluator lays them out."""
    index_type, evaluator_type = faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster
    if judge == "pycocotools":
        from pycocotools import coco, cocoeval

        index_type, evaluator_type = coco.COCO, cocoeval.COCOeval
    pictures = [{"id": each} for each in {row["image_id"] for row in truths + results}]
    with contextlib.redirect_stdout(io.StringIO()):  # their running commentary
        indexes = index_type(), index_type()
        for index, rows in zip(indexes, (truths, results), strict=True):
            index.dataset = {"images": pictures, "categories": [{"id": 1}], "annotations": rows}
            index.createIndex()
        evaluator = evaluator_type(*indexes, "bbox")
        evaluator.params.maxDets = caps
        evaluator.evaluate()
        evaluator.accumulate()
    return evaluator.eval


def _mean(values: Array) -> float | None:
    return float(values[values > -1].mean()) if (values > -1).any() else None


def _truths(objects: Array, pictures: Array) -> list[dict[str, Any]]:
    # An area outside every size range makes COCO's rules ignore an object, as VOC's do.
    areas = np.where(objects["difficult"], -1, objects["area"])
    columns = pictures, xywh(objects["box"]), areas, objects["crowd"].astype(int)
    return [
        {
            "id": n,
            "image_id": picture,
            "category_id": 1,
            "bbox": box,
            "area": area,
            "iscrowd": crowd,
        }
        for n, (picture, box, area, crowd) in _numbered(columns)
    ]


def _results(rows: Found, pictures: Array) -> list[dict[str, Any]]:
    boxes = xywh(rows[:, :4])
    columns = pictures, boxes, boxes[:, 2] * boxes[:, 3], rows[:, 4]
    return [
        {"id": n, "image_id": picture, "category_id": 1, "bbox": box, "area": area, "score": score}
        for n, (picture, box, area, score) in _numbered(columns)
    ]


def _numbered(columns: tuple[Array, ...]) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """From 1, since COCO's evaluator takes an id of 0 for no match."""
    return enumerate(zip(*(column.tolist() for column in columns), strict=True), 1)
