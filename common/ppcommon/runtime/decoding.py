"""From a head's raw maps to boxes and scores, for exports that leave that out of their graph.

A map is [N, C, H, W], and may have padding after the channels named here. Priors are numbered by
level, row, column and anchor. The device library does the same, for only the cells that pass.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.limits import LARGEST_LOG_SIZE


class Bins(msgspec.Struct, frozen=True, tag="bins", tag_field="kind"):
    """PicoDet's channels: class logits, `bins` logits for each of left, top, right and bottom,
    and, if `aligned`, one logit that scales every class."""

    classes: int
    strides: tuple[int, ...]
    bins: int
    aligned: bool

    def decode(self, cells: Array, places: Array, level: int) -> tuple[Array, Array]:
        end = self.classes + 4 * self.bins
        logits = cells[..., self.classes : end].reshape(len(cells), -1, 4, self.bins)
        odds = np.exp(logits - logits.max(axis=3, keepdims=True))
        distances = odds @ np.arange(self.bins, dtype=np.float32) / odds.sum(axis=3)
        boxes = (np.tile(places + 0.5, 2) + distances * [-1, -1, 1, 1]) * self.strides[level]
        scores = _sigmoid(cells[..., : self.classes])
        return boxes, np.sqrt(scores * _sigmoid(cells[..., end, None])) if self.aligned else scores


class Anchors(msgspec.Struct, frozen=True, tag="anchors", tag_field="kind"):
    """PP-YOLO's channels: unless `iou_share` is 0, an IoU logit for each anchor; then each anchor's
    x, y, width, height, objectness and classes."""

    classes: int
    strides: tuple[int, ...]
    anchors: tuple[tuple[tuple[float, float], ...], ...]  # each level's widths and heights
    alpha: float  # how far a centre can reach, in cells
    iou_share: float  # confidence is objectness^(1 − share) · IoU^share

    def decode(self, cells: Array, places: Array, level: int) -> tuple[Array, Array]:
        sizes = np.array(self.anchors[level], np.float32)
        start, width = len(sizes) if self.iou_share else 0, 5 + self.classes
        rows = cells[..., start : start + len(sizes) * width].reshape(*cells.shape[:2], -1, width)
        offsets = self.alpha * _sigmoid(rows[..., :2]) - (self.alpha - 1) / 2
        centres = (places[:, None] + offsets) * self.strides[level]
        half = np.exp(np.minimum(rows[..., 2:4], LARGEST_LOG_SIZE)) * sizes / 2
        confidence = _sigmoid(rows[..., 4:5]) ** (1 - self.iou_share)
        if self.iou_share:
            confidence *= _sigmoid(cells[..., :start, None]) ** self.iou_share
        boxes = np.concatenate([centres - half, centres + half], axis=3)
        scores = _sigmoid(rows[..., 5:]) * confidence
        return boxes.reshape(len(cells), -1, 4), scores.reshape(len(cells), -1, self.classes)


Decoding = Bins | Anchors


def level_name(index: int) -> str:
    """Of the output that holds a level's map."""
    return f"level_{index}"


def decode(decoding: Decoding, maps: Sequence[Array]) -> tuple[Array, Array]:
    """Boxes [N, P, 4] in the input's pixels, and scores [N, P, K]."""
    levels = []
    for level, raw in enumerate(maps):
        count, channels, height, width = raw.shape
        places = np.mgrid[:height, :width][::-1].reshape(2, -1).T.astype(np.float32)
        levels.append(
            decoding.decode(raw.reshape(count, channels, -1).swapaxes(1, 2), places, level)
        )
    boxes, scores = (
        np.concatenate(parts, axis=1, dtype=np.float32) for parts in zip(*levels, strict=True)
    )
    return boxes, scores


def _sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))  # beyond that, float32 overflows
