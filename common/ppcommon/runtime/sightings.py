"""Detections from several windows on one picture, brought down to one for each object."""

from dataclasses import dataclass, replace

import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.nms import paired_overlaps, unbeaten
from ppcommon.runtime.detections import Detections

Window = tuple[int, int, int, int]

_SAME = 0.5  # the IoU above which two windows saw one object, within what both of them show


@dataclass(frozen=True)
class Sightings:
    found: Detections  # best first
    cut: Array  # whether a window's edge may hide a part of it
    pairs: Array  # [2, n]: two sightings of one object from different windows, the better first

    @classmethod
    def of(cls, by_window: dict[Window, Detections], margin: float, agnostic: bool) -> "Sightings":
        """The first window is the whole picture. A box within `margin` of another's edge is cut."""
        found, whole = _joined(list(by_window.values())), next(iter(by_window))
        windows = np.repeat(list(by_window), [len(part) for part in by_window.values()], axis=0)
        order = np.argsort(-found.scores, kind="stable")
        found, windows = found[order], windows[order]
        cut = ((np.abs(found.boxes - windows) < margin) & (windows != whole)).any(axis=1)
        a, b = _touching(found, agnostic)
        low = np.tile(np.maximum(windows[a, :2], windows[b, :2]), 2)
        high = np.tile(np.minimum(windows[a, 2:], windows[b, 2:]), 2)
        common = paired_overlaps(found.boxes[a].clip(low, high), found.boxes[b].clip(low, high))
        same = (common > _SAME) & (windows[a] != windows[b]).any(axis=1)
        return cls(found, cut, np.stack([a, b])[:, same])

    def cut_objects(self) -> Detections:
        """The objects that no window shows whole, each with the box around all its pieces."""
        a, b = self.pairs
        pieces = self.cut.copy()
        pieces[a[~self.cut[b]]] = pieces[b[~self.cut[a]]] = False
        links = self.pairs[:, pieces[a] & pieces[b]]
        best = np.arange(len(pieces))  # each piece's best piece of the same object
        while (best[links[0]] != best[links[1]]).any():
            np.minimum.at(best, links.ravel(), best[links[::-1].ravel()])
        boxes = self.found.boxes.copy()
        np.minimum.at(boxes[:, :2], best, self.found.boxes[:, :2])
        np.maximum.at(boxes[:, 2:], best, self.found.boxes[:, 2:])
        return replace(self.found, boxes=boxes)[np.unique(best[pieces])]

    def merged(self, others: Detections) -> Detections:
        """The best whole sighting of each object, and `others`."""
        a, b = self.pairs[:, ~self.cut[self.pairs].any(axis=0)]
        boxes = self.found.boxes
        # A box may stop short of the edge that cuts its object, and so pass for a whole one.
        fragment = paired_overlaps(boxes[a], boxes[b]) <= _SAME
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        kept = ~self.cut
        kept[np.where(areas[a] < areas[b], a, b)[fragment]] = False
        rivals = kept[a] & kept[b]
        kept &= unbeaten(len(kept), a[rivals], b[rivals])
        every = _joined([self.found[kept], others])
        return every[np.argsort(-every.scores, kind="stable")]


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
    pairs = [np.zeros((2, 0), int)]
    for index, end in enumerate(np.searchsorted(left, right).tolist()):
        later = slice(index + 1, end)
        near = (top[later] < bottom[index]) & (bottom[later] > top[index])
        others = index + 1 + np.flatnonzero(near & (classes[later] == classes[index]))
        pairs.append(np.stack([np.full_like(others, index), others]))
    return np.sort(order[np.concatenate(pairs, axis=1)], axis=0)
