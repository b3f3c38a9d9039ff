"""Fused forms of the ops that visit every anchor."""

import math

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.jit import parallel, serial
from ppcommon.ops.cpu.memory import empty, view, wrap
from ppcommon.ops.limits import LARGEST_LOG_SIZE


def decode_anchors(
    outputs: Tensor, quality: Tensor | None, grid: Array, alpha: float, quality_share: float
) -> tuple[Tensor, Tensor]:
    count, anchors, fields = outputs.shape
    if len(grid) != anchors or (quality is not None and quality.shape != [count, anchors, 1]):
        raise ValueError(f"the grid or the IoU logits do not have the outputs' {anchors} anchors")
    boxes, scores = empty(count, anchors, 4), empty(count, anchors, fields - 5)
    share = 0.0 if quality is None else float(quality_share)
    _decode(
        view(outputs),
        view(outputs if quality is None else quality),
        grid,
        float(alpha),
        share,
        boxes,
        scores,
    )
    return wrap(boxes), wrap(scores)


def iou_matrix(objects: Tensor, boxes: Tensor) -> Tensor:
    out = np.zeros((*objects.shape[:2], boxes.shape[1]), np.float32)
    _iou_matrix(view(objects), np.ascontiguousarray(view(boxes).transpose(0, 2, 1)), out)
    return wrap(out)


@serial
def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@parallel
def _decode(
    outputs: Array,
    quality: Array,
    grid: Array,
    alpha: float,
    share: float,
    boxes: Array,
    scores: Array,
) -> None:
    for p in prange(len(grid)):
        for n in range(len(outputs)):
            for axis in range(2):
                middle = (
                    grid[p, axis] + alpha * _sigmoid(outputs[n, p, axis]) - (alpha - 1) / 2
                ) * grid[p, 2]
                growth = math.exp(min(outputs[n, p, 2 + axis], LARGEST_LOG_SIZE))
                half = growth * grid[p, 3 + axis] / 2
                boxes[n, p, axis], boxes[n, p, 2 + axis] = middle - half, middle + half
            confidence = (
                _sigmoid(outputs[n, p, 4]) ** (1 - share) * _sigmoid(quality[n, p, 0]) ** share
            )
            for c in range(scores.shape[2]):
                scores[n, p, c] = confidence * _sigmoid(outputs[n, p, 5 + c])


@parallel
def _iou_matrix(objects: Array, sides: Array, out: Array) -> None:
    zero, tiny = np.float32(0), np.float32(1e-9)
    for n in prange(len(out)):
        x1, y1, x2, y2 = sides[n, 0], sides[n, 1], sides[n, 2], sides[n, 3]
        for g in range(objects.shape[1]):
            left, top, right, bottom = (
                objects[n, g, 0],
                objects[n, g, 1],
                objects[n, g, 2],
                objects[n, g, 3],
            )
            area, row = (right - left) * (bottom - top), out[n, g]
            for p in range(len(row) if area > 0 else 0):
                width, height = (
                    min(x2[p], right) - max(x1[p], left),
                    min(y2[p], bottom) - max(y1[p], top),
                )
                common = max(width, zero) * max(height, zero)
                row[p] = common / ((x2[p] - x1[p]) * (y2[p] - y1[p]) + area - common + tiny)
