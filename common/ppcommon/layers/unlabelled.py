"""Classes that may be in a part of a picture without a box, and so are no background there."""

import paddle
from paddle import Tensor

from ppcommon.layers.model import Outputs
from ppcommon.layers.priors import priors_on_device
from ppcommon.ops.boxes import contain

_NEVER = -20.0  # a logit that costs nothing; a lower one gives denormal gradients, which are slow


def unlabelled_at(regions: Tensor, levels: Outputs, priors: int, classes: int) -> Tensor:
    """`Targets.unlabelled` at each prior: bool [N, priors, classes]. A cell's priors are in a row."""
    boxes, flags = regions.split([4, -1], axis=2)
    centres = priors_on_device(levels)[:, :2]
    inside = contain(boxes.unsqueeze(1), centres.unsqueeze(1)).astype("float32")
    counts = paddle.matmul(inside, paddle.matmul(flags, paddle.eye(flags.shape[2], classes)))
    return counts.tile([1, 1, priors // len(centres)]).reshape([-1, priors, classes]) > 0


def silenced(logits: Tensor, where: Tensor) -> Tensor:
    """`logits`, but sure that there is nothing `where`, so that those get no loss or gradient."""
    return paddle.where(where, paddle.full_like(logits, _NEVER), logits)
