"""From a head's raw maps to boxes and scores, for exports that leave that out of their graph.

A map is [N, C, H, W], and may have padding after the channels named here. Priors are numbered by
level, row, column and anchor. The device library does the same.

Each kind of head takes cells [N, C, cells], whose places are columns and rows [2, cells]. No score of
a cell exceeds its ceiling. `decode` gives boxes [N, anchors, 4, cells] and scores [N, anchors, K, cells].
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.limits import LARGEST_LOG_SIZE

_NEARLY = 0.999  # a score may round otherwise than its cell's ceiling


class Bins(msgspec.Struct, frozen=True, tag="bins", tag_field="kind"):
    """PicoDet's channels: class logits, `bins` logits for each of left, top, right and bottom,
    and, if `aligned`, one logit that scales every class."""

    classes: int
    strides: tuple[int, ...]
    bins: int
    aligned: bool

    def ceilings(self, cells: Array, level: int) -> Array:
        return self._scores(cells[:, : self.classes].max(axis=1, keepdims=True), cells)[:, 0]

    def decode(self, cells: Array, places: Array, level: int) -> tuple[Array, Array]:
        end = self.classes + 4 * self.bins
        logits = cells[:, self.classes : end].reshape(len(cells), 4, self.bins, cells.shape[2])
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        distances = np.arange(self.bins, dtype=np.float32) @ odds / odds.sum(axis=2)
        centres = places + 0.5
        boxes = np.concatenate([centres - distances[:, :2], centres + distances[:, 2:]], axis=1)
        boxes *= self.strides[level]
        return boxes[:, None], self._scores(cells[:, : self.classes], cells)[:, None]

    def _scores(self, logits: Array, cells: Array) -> Array:
        if not self.aligned:
            return _sigmoid(logits)
        return np.sqrt(_sigmoid(logits) * _sigmoid(cells[:, self.classes + 4 * self.bins, None]))


class Anchors(msgspec.Struct, frozen=True, tag="anchors", tag_field="kind"):
    """PP-YOLO's channels: unless `iou_share` is 0, an IoU logit for each anchor; then each anchor's
    x, y, width, height, objectness and classes."""

    classes: int
    strides: tuple[int, ...]
    anchors: tuple[tuple[tuple[float, float], ...], ...]  # each level's widths and heights
    alpha: float  # how far a centre can reach, in cells
    iou_share: float  # confidence is objectness^(1 − share) · IoU^share

    def ceilings(self, cells: Array, level: int) -> Array:
        return self._confidence(cells, level).max(axis=1)

    def decode(self, cells: Array, places: Array, level: int) -> tuple[Array, Array]:
        rows = self._rows(cells, level)
        offsets = self.alpha * _sigmoid(rows[:, :, :2]) - (self.alpha - 1) / 2
        centres = (places + offsets) * self.strides[level]
        sizes = np.array(self.anchors[level], np.float32)[..., None]
        half = np.exp(np.minimum(rows[:, :, 2:4], LARGEST_LOG_SIZE)) * sizes / 2
        boxes = np.concatenate([centres - half, centres + half], axis=2)
        return boxes, _sigmoid(rows[:, :, 5:]) * self._confidence(cells, level)[:, :, None]

    def _rows(self, cells: Array, level: int) -> Array:
        count, width = len(self.anchors[level]), 5 + self.classes
        start = count if self.iou_share else 0
        rows = cells[:, start : start + count * width]
        return rows.reshape(len(cells), count, width, cells.shape[2])

    def _confidence(self, cells: Array, level: int) -> Array:
        confidence = _sigmoid(self._rows(cells, level)[:, :, 4]) ** (1 - self.iou_share)
        if self.iou_share:
            confidence *= _sigmoid(cells[:, : confidence.shape[1]]) ** self.iou_share
        return confidence


Decoding = Bins | Anchors


def level_name(index: int) -> str:
    """Of the output that holds a level's map."""
    return f"level_{index}"


def decode(decoding: Decoding, maps: Sequence[Array], floor: float = 0.0) -> tuple[Array, Array]:
    """Boxes [N, P, 4] in the input's pixels, and scores [N, P, K].

    A cell is left out if it scores under `floor` in every picture. Most do.
    """
    levels = []
    for level, raw in enumerate(maps):
        cells = raw.reshape(*raw.shape[:2], -1)
        kept = np.flatnonzero(~(decoding.ceilings(cells, level) < _NEARLY * floor).all(axis=0))
        places = np.array(np.divmod(kept, raw.shape[3])[::-1], np.float32)
        levels.append(decoding.decode(cells.take(kept, axis=2), places, level))
    boxes, scores = (
        np.concatenate([_by_prior(each) for each in parts], axis=1, dtype=np.float32)
        for parts in zip(*levels, strict=True)
    )
    return boxes, scores


def _by_prior(values: Array) -> Array:
    return values.transpose(0, 3, 1, 2).reshape(len(values), -1, values.shape[2])


def _sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))  # beyond that, float32 overflows
