"""Classes that may be in a part of a picture without a box, and so are no background there."""

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.layers.model import Outputs, grids_of
from ppcommon.ops.boxes import contain

_NEVER = -20.0  # a logit that costs nothing; a lower one gives denormal gradients, which are slow


def cell_centres(levels: Outputs) -> Tensor:
    """[cells, 2]: x and y in input pixels, by level, row and column."""
    centres: list[Array] = [
        (np.mgrid[:height, :width][::-1].reshape(2, -1).T + 0.5) * stride
        for height, width, stride in grids_of(levels)
    ]
    return paddle.to_tensor(np.concatenate(centres), "float32")


def unlabelled_at(regions: Tensor, levels: Outputs, priors: int, classes: int) -> Tensor:
    """`Targets.unlabelled` at each prior: bool [N, priors, classes]. A cell's priors are in a row."""
    boxes, flags = regions.split([4, -1], axis=2)
    centres = cell_centres(levels)
    inside = contain(boxes.unsqueeze(1), centres.unsqueeze(1)).astype("float32")
    counts = paddle.matmul(inside, paddle.matmul(flags, paddle.eye(flags.shape[2], classes)))
    return counts.repeat_interleave(priors // len(centres), axis=1) > 0


def silenced(logits: Tensor, where: Tensor) -> Tensor:
    """`logits`, but sure that there is nothing `where`, so that those get no loss or gradient."""
    return paddle.where(where, paddle.full_like(logits, _NEVER), logits)
