"""Loss terms on logits. None of them reduces over the batch."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from ppcommon.ops.cpu import focal
from ppcommon.ops.dispatch import op

VARIFOCAL_ALPHA = 0.75


def binary_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    # Paddle's own op has a gradient of the wrong sign at a logit of exactly 0.
    return F.softplus(logits) - logits * targets


def varifocal(logits: Tensor, quality: Tensor) -> Tensor:
    """Varifocal loss: weighted by the target where that is positive, else by 0.75·p²."""
    weight = paddle.where(quality > 0, quality, VARIFOCAL_ALPHA * F.sigmoid(logits).square())
    return binary_cross_entropy(logits, quality) * weight


def quality_focal(logits: Tensor, quality: Tensor) -> Tensor:
    """Quality focal loss: weighted by the squared distance from the target."""
    return binary_cross_entropy(logits, quality) * (quality - F.sigmoid(logits)).square()


@op(focal.background)
def focal_background(rows: Tensor, classes: int) -> Tensor:
    """[N, P, ≥ classes] → [N, P]: Σ p² · BCE of a prior's classes, if none of them is there."""
    logits = rows[:, :, :classes]
    return (F.sigmoid(logits).square() * F.softplus(logits)).sum(axis=2)


def distribution_focal(logits: Tensor, distances: Tensor) -> Tensor:
    """Cross entropy of [..., bins] against the two bins on either side of `distances` [...]."""
    bins = logits.shape[-1]
    offsets = distances.clip(0, bins - 1.1).unsqueeze(-1) - paddle.arange(bins, dtype=logits.dtype)
    return -(F.relu(1 - offsets.abs()) * F.log_softmax(logits, axis=-1)).sum(axis=-1)
