"""ATSS: of the priors nearest to an object, those whose square anchor overlaps it unusually well."""

from collections.abc import Sequence

import paddle
from paddle import Tensor

from picodet.assigners.owners import owners_of
from ppcommon.layers.model import Targets
from ppcommon.ops.boxes import contain, iou_matrix

PER_LEVEL = 9
_ANCHOR_SIDE = 5  # strides


def atss(priors: Tensor, level_sizes: Sequence[int], targets: Targets) -> Tensor:
    """The index of each prior's object, or −1: [N, P]. `priors` [P, 3] is x, y, stride."""
    points, half = priors[:, :2], priors[:, 2:] * (_ANCHOR_SIDE / 2)
    anchors = paddle.concat([points - half, points + half], axis=1)
    overlap = iou_matrix(targets.boxes, anchors.unsqueeze(0).tile([targets.boxes.shape[0], 1, 1]))

    centres = (targets.boxes[:, :, :2] + targets.boxes[:, :, 2:]) / 2
    nearest, start = [], 0
    for size in level_sizes:
        x, y = points[start : start + size].unbind(1)
        distance = (centres[:, :, :1] - x).square() + (centres[:, :, 1:] - y).square()
        nearest.append(distance.topk(min(PER_LEVEL, size), axis=2, largest=False)[1] + start)
        start += size
    candidates = paddle.concat(nearest, axis=2)

    first_of_row = (
        paddle.arange(overlap.shape[0] * overlap.shape[1]).reshape([*overlap.shape[:2], 1]) * start
    )
    own = paddle.gather(overlap.flatten(), (candidates + first_of_row).flatten()).reshape(
        candidates.shape
    )
    offsets = own - own.mean(axis=2, keepdim=True)
    deviation = (offsets.square().sum(axis=2, keepdim=True) / (own.shape[2] - 1)).sqrt()
    places = paddle.gather(points, candidates.flatten()).reshape([*candidates.shape, 2])
    chosen = (offsets > deviation) & contain(targets.boxes.unsqueeze(2), places)
    return owners_of(
        candidates, chosen & (targets.weights > 0).unsqueeze(2), overlap.argmax(axis=1)
    )
