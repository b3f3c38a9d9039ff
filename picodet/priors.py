"""Boxes as distances from their priors."""

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops import rows

BINS = 8
BOX_CHANNELS = 4 * BINS
OUTWARD = np.array([-1, -1, 1, 1], np.float32)  # the direction of each side from its prior


def distances_of(bins: Tensor) -> Tensor:
    """[N, P, 32] logits → [N, P, 4]: left, top, right and bottom, in strides."""
    return rows.regroup(rows.expectation(rows.regroup(bins, BINS)), 4)


def boxes_of(bins: Tensor, priors: Array) -> Tensor:
    return rows.affine(distances_of(bins), priors[:, 2:] * OUTWARD, priors[:, [0, 1, 0, 1]])
