"""COCO's twelve figures, by faster-coco-eval."""

from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from ppcommon.arrays import Array
from ppcommon.data.dataset import Split
from ppcommon.evaluation.detecting import Found

_SIZES = {"small": 1, "medium": 2, "large": 3}


def coco_metrics(
    split: Split, found: list[Found], max_detections: int
) -> tuple[dict[str, float | None], list[dict[str, float | None]]]:
    """The overall figures and each class's. A figure with no objects behind it is None."""
    evaluator = COCOeval_faster(
        _index(split, _truths(split)), _index(split, _results(found)), "bbox", print_function=_quiet
    )
    evaluator.params.maxDets = [1, 10, max(100, max_detections)]
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][..., -1]  # IoU, recall, class, size
    recall = evaluator.eval["recall"]  # IoU, class, size, cap
    overall = {
        "AP": _mean(precision[..., 0]),
        "AP50": _mean(precision[0, ..., 0]),
        "AP75": _mean(precision[5, ..., 0]),
        **{f"AP_{name}": _mean(precision[..., size]) for name, size in _SIZES.items()},
        **{f"AR{cap}": _mean(recall[:, :, 0, index]) for index, cap in enumerate((1, 10, 100))},
        **{f"AR_{name}": _mean(recall[:, :, size, -1]) for name, size in _SIZES.items()},
    }
    per_class = [
        {"AP": _mean(precision[:, :, index, 0]), "AP50": _mean(precision[0, :, index, 0])}
        for index in range(len(split.classes))
    ]
    return overall, per_class


def _quiet(*_: Any) -> None:
    """Takes the library's running commentary."""


def _mean(values: Array) -> float | None:
    return float(values[values > -1].mean()) if (values > -1).any() else None


def _truths(split: Split) -> list[dict[str, Any]]:
    objects = np.concatenate([sample.objects for sample in split.samples])
    pictures = np.repeat(np.arange(len(split.samples)), [len(s.objects) for s in split.samples])
    # An area outside every size range makes COCO's rules ignore an object, as VOC's do.
    areas = np.where(objects["difficult"], -1, objects["area"])
    rows = zip(
        *(
            a.tolist()
            for a in (pictures, objects["class_id"], xywh(objects["box"]), areas, objects["crowd"])
        ),
        strict=True,
    )
    return [
        {"id": n, "image_id": p, "category_id": c, "bbox": box, "area": area, "iscrowd": int(crowd)}
        for n, (p, c, box, area, crowd) in enumerate(rows, 1)
    ]


def _results(found: list[Found]) -> list[dict[str, Any]]:
    every = np.concatenate(found)
    pictures = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
    columns = (pictures, every[:, 5].astype(int), xywh(every[:, :4]), every[:, 4])
    return [
        {
            "id": n,
            "image_id": p,
            "category_id": c,
            "bbox": b,
            "area": b[2] * b[3],
            "score": s,
            "iscrowd": 0,
        }
        for n, (p, c, b, s) in enumerate(zip(*(a.tolist() for a in columns), strict=True), 1)
    ]


def xywh(boxes: Array) -> Array:
    return np.concatenate([boxes[:, :2], boxes[:, 2:].astype(np.float64) - boxes[:, :2]], axis=1)


def _index(split: Split, annotations: list[dict[str, Any]]) -> COCO:
    content = {
        "images": [{"id": index} for index in range(len(split.samples))],
        "categories": [{"id": index} for index in range(len(split.classes))],
        "annotations": annotations,
    }
    return COCO(content, print_function=_quiet)
