"""Small objects in large pictures: detect in the whole, in overlapping tiles, and across their seams."""

import math

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.ops.nms import shares_inside
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.sightings import Sightings, Window, clearance

_OVERLAP = 0.25  # of a tile
_ROOM = 1.5  # a window that is drawn around an object is at least this many times as large
_FAINT = 0.2
_FURTHER_LOOKS = 3  # each may show that an object reaches farther still


def tiles(size: Size, tile: Size) -> list[Window]:
    def spans(length: int, side: int) -> list[tuple[int, int]]:
        count = 1 + max(0, math.ceil((length - side) / (side * (1 - _OVERLAP))))
        starts = np.linspace(0, max(0, length - side), count).round().astype(int).tolist()
        return [(start, min(start + side, length)) for start in starts]

    return [
        (x1, y1, x2, y2) for y1, y2 in spans(size[0], tile[0]) for x1, x2 in spans(size[1], tile[1])
    ]


def first_looks(size: Size, tile: Size) -> list[Window]:
    """The whole picture, and its tiles if it has more than one."""
    return list(dict.fromkeys([(0, 0, size[1], size[0]), *tiles(size, tile)]))


def detect_tiled(pipeline: Pipeline, picture: Array, side: int, wanted: Selection) -> Detections:
    """`side` is a tile's longer side; tiles have the shape of the model's input.

    An object that is larger than the overlap may be cut in every tile. It gets a window of its own.
    """
    geometry, size = pipeline.card.geometry, picture.shape[:2]
    height, width = geometry.tile(side)

    def look(window: Window) -> Detections:
        view = geometry.view(size, window)
        return pipeline.detect(pipeline.preprocess(picture, view), view, wanted)

    found = {window: look(window) for window in first_looks(size, (height, width))}
    sightings = Sightings.of(found, side, wanted.agnostic)
    for _ in range(_FURTHER_LOOKS):
        pieces = sightings.unsettled()
        # Scoring keeps a great many faint detections, and each would ask for a window.
        unsettled = pieces.boxes[pieces.scores >= min(pipeline.card.threshold, _FAINT)]
        further = _windows_for(unsettled, list(found), (height, width), size)
        if not further:
            break
        found |= {window: _covering(look(window), unsettled) for window in further}
        sightings = Sightings.of(found, side, wanted.agnostic)
    return sightings.merged()


def _covering(found: Detections, pieces: Array) -> Detections:
    """Those that hold most of some piece. Others would only be one more chance of a false alarm."""
    return found[(shares_inside(pieces, found.boxes) > 0.5).any(axis=0)]


def _windows_for(objects: Array, seen: list[Window], tile: Size, size: Size) -> list[Window]:
    """New windows, so that each object lies clear of the edges of one that is not much too large."""
    limits, least = np.array(size[::-1]), np.array(tile[::-1])
    padded = (objects + clearance(objects, max(tile)) * [-1, -1, 1, 1]).clip(0, np.tile(limits, 2))
    windows, new = np.array(seen), []
    for box, needed in zip(objects, padded, strict=True):
        scale = max(1, (_ROOM * (box[2:] - box[:2]) / least).max())
        sides = np.minimum(np.ceil(scale * least), limits)
        close = windows[:, 2:] - windows[:, :2] <= _ROOM * sides
        holds = (windows[:, :2] <= needed[:2]) & (needed[2:] <= windows[:, 2:])
        if not (close & holds).all(axis=1).any():
            corner = np.rint((box[:2] + box[2:] - sides) / 2).clip(0, limits - sides)
            x1, y1, x2, y2 = np.concatenate([corner, corner + sides]).astype(int).tolist()
            new.append((x1, y1, x2, y2))
            windows = np.concatenate([windows, [new[-1]]])
    return [window for window in new if window not in seen]
