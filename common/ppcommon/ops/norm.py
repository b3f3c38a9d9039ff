"""The state of one BatchNorm, as the ops take it."""

from typing import NamedTuple

from paddle import Tensor

EPSILON = 1e-5
MOMENTUM = 0.9


class Norm(NamedTuple):
    weight: Tensor
    bias: Tensor
    mean: Tensor
    variance: Tensor
    training: bool  # use the batch's statistics, and update the running ones in place
    synchronised: bool = False  # pool those statistics over all GPUs
