"""Detections from several windows on one picture, brought down to one for each object."""

from dataclasses import dataclass, replace

import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.nms import paired_overlaps, unbeaten
from ppcommon.runtime.detections import Detections

Window = tuple[int, int, int, int]

_SAME = 0.5  # the IoU above which two windows saw one object, within what both of them show
_EDGE = 0.01  # of a tile: a box this near a window's inner edge is cut by it
# The box of a cut object often stops short of the edge. Within these shares of a tile and of its
# own side, a box is in doubt.
_NEAR_EDGE, _NEAR_FOR_SIZE = 0.04, 0.15
_SWEPT = 64  # boxes at a time


def clearance(boxes: Array, tile: int) -> Array:
    """[n, 4]: how far from a window's edge each side of a box must be, to be surely whole."""
    sides = boxes[:, 2:] - boxes[:, :2]
    return np.tile(np.maximum(_NEAR_EDGE * tile, _NEAR_FOR_SIZE * sides), 2)


@dataclass(frozen=True)
class Sightings:
    found: Detections  # best first
    cut: Array  # whether it touches an inner edge of its window
    doubtful: Array  # whether it is cut, or so near such an edge that it may be
    pairs: Array  # [2, n]: two sightings of one object from different windows, the better first

    @classmethod
    def of(cls, by_window: dict[Window, Detections], tile: int, agnostic: bool) -> "Sightings":
        """The first window is the whole picture. `tile` is a tile's longer side."""
        found, whole = _joined(list(by_window.values())), next(iter(by_window))
        windows = np.repeat(list(by_window), [len(part) for part in by_window.values()], axis=0)
        order = np.argsort(-found.scores, kind="stable")
        found, windows = found[order], windows[order]
        gaps = np.where(windows == whole, np.inf, np.abs(found.boxes - windows))
        cut = gaps.min(axis=1) < _EDGE * tile
        doubtful = (gaps - clearance(found.boxes, tile)).min(axis=1) < 0
        a, b = _touching(found, agnostic)
        low = np.tile(np.maximum(windows[a, :2], windows[b, :2]), 2)
        high = np.tile(np.minimum(windows[a, 2:], windows[b, 2:]), 2)
        common = paired_overlaps(found.boxes[a].clip(low, high), found.boxes[b].clip(low, high))
        same = (common > _SAME) & (windows[a] != windows[b]).any(axis=1)
        return cls(found, cut, doubtful, np.stack([a, b])[:, same])

    def unsettled(self) -> Detections:
        """The objects that no window surely shows whole, each with the box around its pieces."""
        pieces, objects = self._pieces()
        return self._around(objects)[np.unique(objects[pieces])]

    def merged(self) -> Detections:
        """Each object once: its best sure sighting, or else the box around its pieces."""
        sure = ~self.doubtful
        kept = sure & unbeaten(len(sure), *self.pairs[:, sure[self.pairs].all(axis=0)])
        pieces, objects = self._pieces()
        # A lone cut piece that no other window bears out is a part of something else.
        borne_out = np.bincount(objects, minlength=len(objects))[objects] > 1
        kept[objects[pieces & (borne_out | ~self.cut)]] = True
        return self._around(objects)[kept]

    def _pieces(self) -> tuple[Array, Array]:
        """Which sightings are doubtful and match no sure one; and each one's object, by its best."""
        (a, b), pieces = self.pairs, self.doubtful.copy()
        pieces[a[~self.doubtful[b]]] = pieces[b[~self.doubtful[a]]] = False
        links, objects = self.pairs[:, pieces[a] & pieces[b]], np.arange(len(pieces))
        while (objects[links[0]] != objects[links[1]]).any():
            np.minimum.at(objects, links.ravel(), objects[links[::-1].ravel()])
        return pieces, objects

    def _around(self, objects: Array) -> Detections:
        boxes = self.found.boxes.copy()
        np.minimum.at(boxes[:, :2], objects, self.found.boxes[:, :2])
        np.maximum.at(boxes[:, 2:], objects, self.found.boxes[:, 2:])
        return replace(self.found, boxes=boxes)


def _joined(parts: list[Detections]) -> Detections:
    return replace(
        parts[0],
        boxes=np.concatenate([part.boxes for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        class_ids=np.concatenate([part.class_ids for part in parts]),
    )


def _touching(found: Detections, agnostic: bool) -> Array:
    """[2, n]: the pairs of one class that overlap, the lower index first. A sweep from the left."""
    order = np.argsort(found.boxes[:, 0], kind="stable")
    left, top, right, bottom = found.boxes[order].T.copy()
    classes = found.class_ids[order] * (not agnostic)
    pairs, ends = [np.zeros((2, 0), int)], np.searchsorted(left, right)
    for start in range(0, len(order), _SWEPT):
        own = np.arange(start, min(start + _SWEPT, len(order)))[:, None]
        later = np.arange(start, ends[own].max())
        near = (top[later] < bottom[own]) & (bottom[later] > top[own])
        near &= (classes[later] == classes[own]) & (own < later) & (later < ends[own])
        pairs.append(start + np.array(np.nonzero(near)))
    return np.sort(order[np.concatenate(pairs, axis=1)], axis=0)
