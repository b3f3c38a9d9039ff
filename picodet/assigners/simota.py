"""SimOTA over a whole padded batch, with PicoDet's cost of VFL + λ·(1 − GIoU).

Where an object has too few priors both inside it and near its centre, the released code adds 1e8
to the others' costs, which in float32 leaves the choice among them to rounding. Here they are
ranked by their distance from the object's centre, so a tiny object gets the priors next to it.
"""

import paddle
from paddle import Tensor

from picodet.assigners import simota_cpu
from picodet.assigners.owners import at_own_class, owners_of
from picodet.assigners.simota_cpu import CANDIDATES, FALLBACK, RADIUS
from ppcommon.layers.model import Targets
from ppcommon.ops.boxes import contain, iou_and_giou
from ppcommon.ops.dispatch import op
from ppcommon.ops.losses import VARIFOCAL_ALPHA, varifocal

_NEVER = 1e9


@op(simota_cpu.simota)
def simota(
    rows: Tensor,
    background: Tensor,
    boxes: Tensor,
    priors: Tensor,
    targets: Targets,
    box_cost: float,
    original: bool,
) -> Tensor:
    """The index of each prior's object, or −1: [N, P].

    `rows` [N, P, ≥ K] starts with the class logits, and `background` [N, P] is their Σ p² · BCE
    against no object. `boxes` [N, P, 4] are the predictions, and `priors` [P, 3] is x, y, stride.
    With `original`, the cost is YOLOX's, BCE − λ · ln IoU, and `background` is Σ BCE.
    """
    x, y, stride = priors.unbind(1)
    objects, real = targets.boxes.unsqueeze(2), (targets.weights > 0).unsqueeze(2)
    x1, y1, x2, y2 = objects.unbind(3)
    dx, dy = x - (x1 + x2) / 2, y - (y1 + y2) / 2
    inside = contain(objects, priors[:, :2])
    central = (dx.abs() < RADIUS * stride) & (dy.abs() < RADIUS * stride)
    allowed = ((inside | central) & real).any(axis=1, keepdim=True) & real

    iou, giou = iou_and_giou(boxes.unsqueeze(1), objects)
    logits, background = at_own_class(rows, targets.classes), background.unsqueeze(1)
    if original:
        cost = background - logits - box_cost * (iou + 1e-7).log()
    else:
        own_class = varifocal(logits, iou) - varifocal(logits, paddle.zeros_like(iou))
        cost = VARIFOCAL_ALPHA * background + own_class + box_cost * (1 - giou)
    cost = paddle.where(
        inside & central, cost.clip(max=FALLBACK), FALLBACK + (dx.square() + dy.square()).sqrt()
    )
    cost = paddle.where(allowed, cost, paddle.full_like(cost, _NEVER))

    most = min(CANDIDATES, cost.shape[2])
    wanted = (iou * allowed.astype(iou.dtype)).topk(most, axis=2)[0].sum(axis=2, keepdim=True)
    cheapest, candidates = cost.topk(most, axis=2, largest=False)
    chosen = (paddle.arange(most, dtype=cost.dtype) < wanted.floor().clip(min=1)) & (
        cheapest < _NEVER
    )
    return owners_of(candidates, chosen, cost.argmin(axis=1))
