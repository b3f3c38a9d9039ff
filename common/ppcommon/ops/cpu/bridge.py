"""Runs a NumPy function as one node of Paddle's autograd, without copying."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Array

Pullback = Callable[..., Sequence[Array | None]]
Differentiable = Callable[..., tuple[Array | list[Array], Pullback]]

_CPU = paddle.CPUPlace()
_TYPES = {paddle.float32: "<f4", paddle.uint8: "|u1", paddle.int64: "<i8", paddle.bool: "|b1"}


class _Memory:
    """Keeps a tensor alive for as long as NumPy looks at its memory."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "data": (tensor.data_ptr(), False),
            "shape": tuple(tensor.shape),
            "typestr": _TYPES[tensor.dtype],
            "version": 3,
        }


def view(tensor: Tensor) -> Array:
    """A writable array on a CPU tensor's memory. DLPack's would be read-only."""
    # Tensor.contiguous works in place, hence the detached twin.
    return np.asarray(_Memory(tensor if tensor.is_contiguous() else tensor.detach().contiguous()))


def wrap(array: Array) -> Tensor:
    """A tensor on a contiguous array's memory.

    This is paddle.from_dlpack without its argument parsing, which would be a twentieth of a step.
    """
    tensor = Tensor.__new__(Tensor)
    paddle.original_init(tensor, paddle.base.core.from_dlpack(array.__dlpack__()), _CPU)
    return tensor


def empty(*shape: int) -> Array:
    """Uninitialised float32 that starts on a cache line."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    start = -memory.__array_interface__["data"][0] // 4 % 16
    return memory[start : start + size].reshape(shape)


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
    """`function` maps arrays to its outputs and a pullback, which gives each input's gradient."""
    if paddle.is_grad_enabled():
        return _Node.apply(function, *inputs)
    return _wrap_all(function(*map(view, inputs))[0])
