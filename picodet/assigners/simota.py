"""SimOTA over a whole padded batch, with PicoDet's cost of VFL + λ·(1 − GIoU).

Where an object has too few priors both inside it and near its centre, the released code adds 1e8
to the others' costs, which in float32 leaves the choice among them to rounding. Here they are
ranked by their distance from the object's centre, so a tiny object gets the priors next to it.
"""

import paddle
from paddle import Tensor

from picodet.assigners import simota_cpu
from picodet.assigners.simota_cpu import CANDIDATES, FALLBACK, RADIUS
from ppcommon.layers.model import Targets
from ppcommon.ops.boxes import PAIRS_AT_ONCE, iou_and_giou
from ppcommon.ops.dispatch import op
from ppcommon.ops.losses import varifocal

_NEVER = 1e9


@op(simota_cpu.simota)
def simota(
    rows: Tensor,
    background: Tensor,
    boxes: Tensor,
    priors: Tensor,
    targets: Targets,
    box_cost: float,
) -> Tensor:
    """The index of each prior's object, or −1: [N, P].

    `rows` [N, P, ≥ K] starts with the class logits, and `background` [N, P] is their varifocal loss
    against no object. `boxes` [N, P, 4] are the predictions, and `priors` [P, 3] is x, y, stride.
    """
    count, objects = targets.weights.shape
    step = max(1, PAIRS_AT_ONCE // (objects * priors.shape[0]))
    parts = []
    for start in range(0, count, step):
        part = [tensor[start : start + step] for tensor in (rows, background, boxes, *targets)]
        parts.append(
            _match(*_costs(part[0], part[1], part[2], priors, Targets(*part[3:]), box_cost))
        )
    return paddle.concat(parts)


def _costs(
    rows: Tensor,
    background: Tensor,
    boxes: Tensor,
    priors: Tensor,
    targets: Targets,
    box_cost: float,
) -> tuple[Tensor, Tensor]:
    """The cost and IoU of every pair, [N, G, P]. A pair that may not match costs _NEVER."""
    x, y, stride = priors.unbind(1)
    x1, y1, x2, y2 = targets.boxes.unsqueeze(2).unbind(3)
    real = (targets.weights > 0).unsqueeze(2)
    dx, dy = x - (x1 + x2) / 2, y - (y1 + y2) / 2
    inside = (x > x1) & (x < x2) & (y > y1) & (y < y2)
    central = (dx.abs() < RADIUS * stride) & (dy.abs() < RADIUS * stride)
    allowed = ((inside | central) & real).any(axis=1, keepdim=True) & real

    iou, giou = iou_and_giou(boxes.unsqueeze(1), targets.boxes.unsqueeze(2))
    count, _, channels = rows.shape
    class_rows = targets.classes + paddle.arange(count).unsqueeze(1) * channels
    by_class = rows.transpose([0, 2, 1]).flatten(0, 1)
    logits = paddle.gather(by_class, class_rows.flatten()).reshape(iou.shape)
    own_class = varifocal(logits, iou) - varifocal(logits, paddle.zeros_like(iou))
    cost = (background.unsqueeze(1) + own_class + box_cost * (1 - giou)).clip(max=FALLBACK)
    cost = paddle.where(inside & central, cost, FALLBACK + (dx.square() + dy.square()).sqrt())
    return paddle.where(allowed, cost, paddle.full_like(cost, _NEVER)), iou * allowed.astype(
        iou.dtype
    )


def _match(cost: Tensor, iou: Tensor) -> Tensor:
    most = min(CANDIDATES, cost.shape[2])
    wanted = iou.topk(most, axis=2)[0].sum(axis=2, keepdim=True).floor().clip(min=1)
    cheapest, priors = cost.topk(most, axis=2, largest=False)
    chosen = (paddle.arange(most, dtype=cost.dtype) < wanted) & (cheapest < _NEVER)
    first_of_row = paddle.arange(cost.shape[0] * cost.shape[1]).reshape([*cost.shape[:2], 1])
    places = (first_of_row * cost.shape[2] + priors).flatten()
    taken = paddle.scatter(
        paddle.zeros_like(cost).flatten(), places, chosen.astype(cost.dtype).flatten()
    )
    taken = taken.reshape(cost.shape)
    takers = taken.sum(axis=1)
    owner = paddle.where(takers > 1, cost.argmin(axis=1), taken.argmax(axis=1))
    return paddle.where(takers > 0, owner, paddle.full_like(owner, -1))
