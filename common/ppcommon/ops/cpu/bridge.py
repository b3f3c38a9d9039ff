"""Runs a NumPy function as one node of Paddle's autograd, or on a tape, without copying."""

from typing import Any

import paddle
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.memory import view, wrap
from ppcommon.ops.cpu.tape import Differentiable, Map


def _wrap_all(output: Array | list[Array]) -> Any:
    return [wrap(array) for array in output] if isinstance(output, list) else wrap(output)


class _Node(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, function: Differentiable, *inputs: Tensor) -> Any:
        output, ctx.pullback = function(*map(view, inputs))
        ctx.wanted = [not tensor.stop_gradient for tensor in inputs]
        return _wrap_all(output)

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.pullback(*map(view, incoming))
        del ctx.pullback  # frees the saved maps now, not when the whole graph goes
        pairs = zip(gradients, ctx.wanted, strict=True)
        return tuple(wrap(array) if wanted else None for array, wanted in pairs)


def apply(function: Differentiable, *inputs: Tensor) -> Any:
    """`function` maps arrays to its outputs and a pullback, which gives each input's gradient.

    Those are new arrays, one each: further gradients are added into them in place.
    """
    if isinstance(inputs[0], Map):
        return inputs[0].tape.apply(function, inputs)
    if paddle.is_grad_enabled():
        return _Node.apply(function, *inputs)
    return _wrap_all(function(*map(view, inputs))[0])
