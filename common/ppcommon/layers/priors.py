"""The points that predictions hang on: the centre of every cell of every level."""

from functools import lru_cache

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.layers.model import Grid, Outputs, grids_of
from ppcommon.ops.constants import constant


def priors_of(outputs: Outputs) -> Array:
    """[P, 3]: x and y in input pixels, and the stride; by level, row and column."""
    return _priors(grids_of(outputs))


def priors_on_device(outputs: Outputs) -> Tensor:
    return constant(priors_of(outputs), outputs[0].raw)


@lru_cache(maxsize=32)
def _priors(grids: tuple[Grid, ...]) -> Array:
    levels = []
    for height, width, stride in grids:
        ys, xs = (np.mgrid[:height, :width].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([xs, ys, np.full_like(xs, stride)], axis=1))
    return np.concatenate(levels).astype(np.float32)
