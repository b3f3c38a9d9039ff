"""The points that predictions hang on, and boxes as distances from them."""

from functools import lru_cache

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array, Size
from ppcommon.ops import rows

STRIDES = (8, 16, 32, 64)
BINS = 8
BOX_CHANNELS = 4 * BINS
OUTWARD = np.array([-1, -1, 1, 1], np.float32)  # the direction of each side from its prior


def priors_of(raw: list[Tensor]) -> Array:
    """[P, 3]: x, y and stride of every cell, fine level first."""
    return _priors(tuple((level.shape[1], level.shape[2]) for level in raw))


@lru_cache(maxsize=32)
def _priors(sizes: tuple[Size, ...]) -> Array:
    levels = []
    for (height, width), stride in zip(sizes, STRIDES, strict=False):
        ys, xs = (np.mgrid[:height, :width].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([xs, ys, np.full_like(xs, stride)], axis=1))
    return np.concatenate(levels).astype(np.float32)


def distances_of(bins: Tensor) -> Tensor:
    """[N, P, 32] logits → [N, P, 4]: left, top, right and bottom, in strides."""
    return rows.regroup(rows.expectation(rows.regroup(bins, BINS)), 4)


def boxes_of(bins: Tensor, priors: Array) -> Tensor:
    return rows.affine(distances_of(bins), priors[:, 2:] * OUTWARD, priors[:, [0, 1, 0, 1]])
