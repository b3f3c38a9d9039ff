"""Overlap of boxes [..., 4] on Paddle tensors. The two arguments broadcast against each other."""

import paddle
from paddle import Tensor

from ppcommon.ops.cpu import anchors
from ppcommon.ops.dispatch import op

Sides = list[Tensor]
PAIRS_AT_ONCE = 2**23  # of a prediction and an object; bounds the memory for crowded pictures


def _area(x1: Tensor, y1: Tensor, x2: Tensor, y2: Tensor) -> Tensor:
    return (x2 - x1).clip(min=0) * (y2 - y1).clip(min=0)


def _combine(a: Sides, b: Sides, *, enclose: bool) -> Sides:
    """The common part of two boxes, or the smallest box around both."""
    near, far = (paddle.minimum, paddle.maximum) if enclose else (paddle.maximum, paddle.minimum)
    return [near(a[0], b[0]), near(a[1], b[1]), far(a[2], b[2]), far(a[3], b[3])]


def _overlap_and_union(a: Sides, b: Sides) -> tuple[Tensor, Tensor]:
    overlap = _area(*_combine(a, b, enclose=False))
    return overlap, _area(*a) + _area(*b) - overlap + 1e-9


def iou(a: Tensor, b: Tensor) -> Tensor:
    overlap, union = _overlap_and_union(a.unbind(-1), b.unbind(-1))
    return overlap / union


def iou_and_giou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    first, second = a.unbind(-1), b.unbind(-1)
    overlap, union = _overlap_and_union(first, second)
    hull = _area(*_combine(first, second, enclose=True)) + 1e-9
    return overlap / union, overlap / union - (hull - union) / hull


def best_iou(boxes: Tensor, others: Tensor) -> Tensor:
    """[N, P, 4] and [N, G, 4] → [N, P]: each box's largest IoU with any other. It has no gradient."""
    step = max(1, PAIRS_AT_ONCE // (boxes.shape[0] * boxes.shape[1]))
    best = paddle.zeros(boxes.shape[:2])
    for start in range(0, others.shape[1], step):
        pairs = iou_matrix(others[:, start : start + step], boxes)
        best = paddle.maximum(best, pairs.max(axis=1))
    return best


@op(anchors.iou_matrix)
def iou_matrix(objects: Tensor, boxes: Tensor) -> Tensor:
    """[N, G, 4] and [N, P, 4] → [N, G, P]. It has no gradient."""
    return iou(boxes.detach().unsqueeze(1), objects.unsqueeze(2))


def contain(boxes: Tensor, points: Tensor) -> Tensor:
    """Whether each point [..., 2] lies strictly inside its box."""
    (x1, y1, x2, y2), (x, y) = boxes.unbind(-1), points.unbind(-1)
    return (x > x1) & (x < x2) & (y > y1) & (y < y2)
