"""Rounding that can be trained through: learned step size quantisation (Esser et al., 2020)."""

from paddle import Tensor

from ppcommon.ops.cpu import rounding
from ppcommon.ops.dispatch import op
from ppcommon.slim import slim_module


@op(rounding.rounded)
def rounded(x: Tensor, step: Tensor, lowest: int, highest: int) -> Tensor:
    """To whole multiples of `step` [1], from `lowest` to `highest` of them.

    The gradient passes straight through wherever `x` is within that range.
    """
    quantiser = slim_module("quant.quanters.lsq_func").LsqFunc
    x.stop_gradient = False  # it gives a gradient for both, and Paddle refuses one not asked for
    return quantiser.apply(x, step, 1.0, float(lowest), float(highest))
