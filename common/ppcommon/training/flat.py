"""A model's tensors, moved into one buffer.

A small detector has some 600 tensors. Held flat, the optimiser, clipping, the moving average and
the exchange between devices are one call each, not one per tensor.
"""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate

import paddle
from paddle import Tensor, nn
from paddle.base.framework import EagerParamBase

from ppcommon.arrays import Array
from ppcommon.layers.conv import statistics_of

_ALIGNMENT = 64  # floats; GPU kernels want aligned weights


class FlatState:
    """`values` holds the decayed parameters, the other parameters, and then BatchNorm's statistics."""

    def __init__(self, model: nn.Layer, decays: Callable[[str], bool]) -> None:
        parameters = dict(model.named_parameters())
        groups = [
            [tensor for name, tensor in parameters.items() if decays(name)],
            [tensor for name, tensor in parameters.items() if not decays(name)],
            statistics_of(model),
        ]
        decayed_end, trained_end, end = accumulate(sum(map(_room, group)) for group in groups)
        self.values = paddle.zeros([end])
        self.gradients = paddle.zeros([trained_end])
        self.statistics = self.values._slice(trained_end, end) if end > trained_end else None
        self.trained = self.values._slice(0, trained_end)
        starts = self._move_in(tensor for group in groups for tensor in group)
        # Where each parameter lies, by name.
        self.spans = {n: (starts[id(t)], starts[id(t)] + _length(t)) for n, t in parameters.items()}
        spans = {"decayed": (0, decayed_end), "undecayed": (decayed_end, trained_end)}
        # What the optimiser sees.
        self.groups = {name: self._as_parameter(a, b) for name, (a, b) in spans.items() if b > a}

    def _move_in(self, tensors: Iterable[Tensor]) -> dict[int, int]:
        """Gives where each begins, by its id."""
        start, starts = 0, {}
        for tensor in tensors:
            overwrite(self.values._slice(start, start + _length(tensor)), tensor.detach().flatten())
            self._attach(tensor, start)
            starts[id(tensor)] = start
            start += _room(tensor)
        return starts

    def _attach(self, tensor: Tensor, start: int) -> None:
        """Point a tensor, and its gradient, at the buffers. Paddle's own sharding does the same."""

        def window(buffer: Tensor) -> Tensor:
            part = buffer._slice(start, start + _length(tensor))
            part.get_tensor()._set_dims(tensor.shape)
            return part

        values = window(self.values)  # named, because get_tensor does not keep its owner alive
        tensor.get_tensor()._share_data_with(values.get_tensor())
        if isinstance(tensor, EagerParamBase):
            tensor.flat_gradient = window(self.gradients)  # a tape adds to it without Paddle
            tensor._copy_gradient_from(tensor.flat_gradient)

    def _as_parameter(self, start: int, end: int) -> Tensor:
        parameter = paddle.create_parameter([end - start], "float32", is_bias=True)
        self._attach(parameter, start)
        return parameter


def other_buffers(layer: nn.Layer) -> dict[str, Tensor]:
    """The saved tensors that are neither parameters nor statistics, and so are not held flat."""
    held = {id(tensor) for tensor in (*layer.parameters(), *statistics_of(layer))}
    return {name: tensor for name, tensor in layer.state_dict().items() if id(tensor) not in held}


def overwrite(target: Tensor, source: Tensor | Array) -> None:
    """Copy into `target`'s own memory, so that every view of it sees the change."""
    with paddle.no_grad():
        target[...] = source if isinstance(source, Tensor) else paddle.to_tensor(source)


def _length(tensor: Tensor) -> int:
    return math.prod(tensor.shape)


def _room(tensor: Tensor) -> int:
    return -(-_length(tensor) // _ALIGNMENT) * _ALIGNMENT
