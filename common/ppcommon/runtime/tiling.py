"""Small objects in large pictures: detect in overlapping tiles, and in the whole."""

import math
from dataclasses import replace

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.ops.nms import greedy_nms
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.pipeline import Pipeline, Selection

_OVERLAP = 0.25  # an object smaller than this share of a tile lies whole in one
_EDGE = 0.01  # a box this near a tile's inner edge is taken to be cut by it


def tiles(size: Size, tile: Size) -> list[tuple[int, int, int, int]]:
    def spans(length: int, side: int) -> list[tuple[int, int]]:
        count = 1 + max(0, math.ceil((length - side) / (side * (1 - _OVERLAP))))
        starts = np.linspace(0, max(0, length - side), count).round().astype(int).tolist()
        return [(start, min(start + side, length)) for start in starts]

    return [
        (x1, y1, x2, y2) for y1, y2 in spans(size[0], tile[0]) for x1, x2 in spans(size[1], tile[1])
    ]


def detect_tiled(pipeline: Pipeline, picture: Array, side: int, wanted: Selection) -> Detections:
    """`side` is a tile's longer side; tiles have the shape of the model's input."""
    height, width = picture.shape[:2]
    tile_height, tile_width = (
        side * length // max(pipeline.card.size) for length in pipeline.card.size
    )
    whole = (0, 0, width, height)
    parts = []
    for window in dict.fromkeys([whole, *tiles((height, width), (tile_height, tile_width))]):
        x1, y1, x2, y2 = window
        found = pipeline.detect(
            pipeline.preprocess(picture[y1:y2, x1:x2]), (y2 - y1, x2 - x1), wanted
        )
        boxes = found.boxes + np.array([x1, y1, x1, y1], np.float32)
        cut = ((np.abs(boxes - window) < _EDGE * side) & np.not_equal(window, whole)).any(axis=1)
        parts.append(replace(found, boxes=boxes)[~cut])
    merged = Detections(
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.class_ids for part in parts]),
        pipeline.card.classes,
        (height, width),
    )
    merged = merged[np.argsort(-merged.scores, kind="stable")]
    uncapped = max(1, len(merged))  # the cap on detections has held for each tile
    nms = replace(
        pipeline.card.nms, iou=0.5, max_detections=uncapped, candidates_per_class=uncapped
    )
    return merged[
        greedy_nms(merged.boxes, merged.scores, merged.class_ids * (not wanted.agnostic), nms)[0]
    ]
