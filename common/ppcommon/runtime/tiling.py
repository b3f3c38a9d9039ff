"""Small objects in large pictures: detect in the whole, in overlapping tiles, and across their seams."""

import math

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.sightings import Sightings, Window

_OVERLAP = 0.25  # of a tile
_EDGE = 0.01  # of a tile: a box this near a window's inner edge is taken to be cut by it
_ROOM = 1.25  # a window that is drawn around an object is at least this many times as large
_FURTHER_LOOKS = 3  # each may show that an object reaches farther still


def tiles(size: Size, tile: Size) -> list[Window]:
    def spans(length: int, side: int) -> list[tuple[int, int]]:
        count = 1 + max(0, math.ceil((length - side) / (side * (1 - _OVERLAP))))
        starts = np.linspace(0, max(0, length - side), count).round().astype(int).tolist()
        return [(start, min(start + side, length)) for start in starts]

    return [
        (x1, y1, x2, y2) for y1, y2 in spans(size[0], tile[0]) for x1, x2 in spans(size[1], tile[1])
    ]


def detect_tiled(pipeline: Pipeline, picture: Array, side: int, wanted: Selection) -> Detections:
    """`side` is a tile's longer side; tiles have the shape of the model's input.

    An object that is larger than the overlap may be cut in every tile. It gets a window of its own.
    """
    geometry, size = pipeline.card.geometry, picture.shape[:2]
    height, width = (max(1, side * length // max(geometry.size)) for length in geometry.size)
    whole, margin = (0, 0, size[1], size[0]), _EDGE * side
    found: dict[Window, Detections] = {}
    windows = [whole, *tiles(size, (height, width))]
    for _ in range(1 + _FURTHER_LOOKS):
        for window in dict.fromkeys(windows):
            view = geometry.view(size, window)
            found[window] = pipeline.detect(pipeline.preprocess(picture, view), view, wanted)
        sightings = Sightings.of(found, margin, wanted.agnostic)
        cut = sightings.cut_objects()
        windows = _windows_for(cut.boxes, list(found), (height, width), size, margin)
        if not windows:
            break
    # What no tile can hold was seen whole only at a smaller scale, so there its pieces have the say.
    large = (cut.boxes[:, 2:] - cut.boxes[:, :2] > np.array([width, height]) - 2 * margin).any(
        axis=1
    )
    return sightings.merged(cut[large])


def _windows_for(
    objects: Array, seen: list[Window], tile: Size, size: Size, margin: float
) -> list[Window]:
    """New windows, so that each object lies clear of the edges of one that is not much too large."""
    limits, least = np.array(size[::-1]), np.array(tile[::-1])
    windows, new = np.array(seen), []
    for box in objects:
        scale = max(1, (_ROOM * (box[2:] - box[:2]) / least).max())
        sides = np.minimum(np.ceil(scale * least), limits)
        low, high = np.maximum(box[:2] - margin, 0), np.minimum(box[2:] + margin, limits)
        close = windows[:, 2:] - windows[:, :2] <= _ROOM * sides
        if not (close & (windows[:, :2] <= low) & (high <= windows[:, 2:])).all(axis=1).any():
            corner = np.rint((box[:2] + box[2:] - sides) / 2).clip(0, limits - sides)
            x1, y1, x2, y2 = np.concatenate([corner, corner + sides]).astype(int).tolist()
            new.append((x1, y1, x2, y2))
            windows = np.concatenate([windows, [new[-1]]])
    return [window for window in new if window not in seen]
