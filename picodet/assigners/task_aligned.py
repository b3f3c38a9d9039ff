"""Task-aligned assignment: an object takes the priors inside it with the best score · IoU⁶."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from picodet.assigners.owners import at_own_class, owners_of
from ppcommon.layers.model import Targets
from ppcommon.ops.boxes import contain, iou_matrix

PER_OBJECT = 13


def _alignment(score: Tensor, iou: Tensor) -> Tensor:
    return score * (iou.square() * iou).square()


def task_aligned(logits: Tensor, boxes: Tensor, priors: Tensor, targets: Targets) -> Tensor:
    """The index of each prior's object, or −1: [N, P]. `logits` [N, P, ≥ K] are the scores'."""
    overlap, objects = iou_matrix(targets.boxes, boxes), targets.boxes.unsqueeze(2)
    alignment = _alignment(F.sigmoid(at_own_class(logits, targets.classes)), overlap)
    # Shifted by the mask, so that a prior inside comes before one outside even at an IoU of 0.
    ranks = paddle.where(contain(objects, priors[:, :2]), alignment, paddle.full([1], -1.0))
    best, candidates = ranks.topk(min(PER_OBJECT, priors.shape[0]), axis=2)
    return owners_of(
        candidates, (best >= 0) & (targets.weights > 0).unsqueeze(2), overlap.argmax(axis=1)
    )


def aligned_quality(score: Tensor, iou: Tensor, membership: Tensor) -> Tensor:
    """Each positive's target [N, M]: its alignment, scaled so that an object's best has its best IoU.

    `membership` [N, M, G] is 1 where a positive belongs to an object.
    """
    alignment = _alignment(score, iou)
    best, best_iou = (
        (values.unsqueeze(2) * membership).max(axis=1, keepdim=True) for values in (alignment, iou)
    )
    return alignment * (membership * (best_iou / (best + 1e-9))).sum(axis=2)
