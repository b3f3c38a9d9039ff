"""The points that predictions hang on, and boxes as distances from them."""

from functools import lru_cache

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.layers.model import Grid, Outputs, grids_of
from ppcommon.ops import rows

BINS = 8
BOX_CHANNELS = 4 * BINS
OUTWARD = np.array([-1, -1, 1, 1], np.float32)  # the direction of each side from its prior


def priors_of(outputs: Outputs) -> Array:
    """[P, 3]: x, y and stride of every cell, level by level."""
    return _priors(grids_of(outputs))


@lru_cache(maxsize=32)
def _priors(grids: tuple[Grid, ...]) -> Array:
    levels = []
    for height, width, stride in grids:
        ys, xs = (np.mgrid[:height, :width].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([xs, ys, np.full_like(xs, stride)], axis=1))
    return np.concatenate(levels).astype(np.float32)


def distances_of(bins: Tensor) -> Tensor:
    """[N, P, 32] logits → [N, P, 4]: left, top, right and bottom, in strides."""
    return rows.regroup(rows.expectation(rows.regroup(bins, BINS)), 4)


def boxes_of(bins: Tensor, priors: Array) -> Tensor:
    return rows.affine(distances_of(bins), priors[:, 2:] * OUTWARD, priors[:, [0, 1, 0, 1]])
