"""A whole network as one node of Paddle's autograd.

Between two kernels, a trip through Paddle costs as much as a narrow layer does. So ops hand each
other plain arrays, and note their pullbacks on a tape.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.memory import lasting_view, view, wrap

Pullback = Callable[..., Sequence[Array | None]]
Differentiable = Callable[..., tuple[Array | list[Array], Pullback]]


@dataclass(slots=True)
class _Sum:
    """A gradient so far. It is apart from its map, which is freed once no pullback needs it."""

    shape: Sequence[int]
    total: Array | None = None

    def add(self, gradient: Array) -> None:
        """Takes `gradient` over."""
        self.total = gradient if self.total is None else np.add(gradient, self.total, out=gradient)

    def take(self) -> Array:
        total, self.total = self.total, None
        return np.zeros(self.shape, np.float32) if total is None else total


class _Entry(NamedTuple):
    pullback: Pullback
    inputs: list[_Sum | Array | None]  # an array is a gradient to add to in place
    outputs: list[_Sum]


class Map:
    """What an op is given and gives on a tape, in place of a tensor."""

    def __init__(self, array: Array, tape: "Tape", stop_gradient: bool) -> None:
        self.array, self.tape, self.stop_gradient = array, tape, stop_gradient
        self.shape = list(array.shape)
        self.sum = _Sum(self.shape)

    def through_paddle(self, function: Callable[[Tensor], Tensor]) -> "Map":
        """For an op that has no fused form."""

        def run(array: Array) -> tuple[Array, Pullback]:
            x = wrap(array)
            x.stop_gradient = False
            y = function(x)

            def pullback(dy: Array) -> list[Array]:
                paddle.autograd.backward([y], [wrap(dy)])
                return [view(x.grad).copy()]

            return view(y), pullback

        return self.tape.apply(run, [self])


@dataclass
class Tape:
    recording: bool
    entries: list[_Entry] = field(default_factory=list)
    # Tensors whose gradients go back to Paddle, by their ids.
    outside: dict[int, tuple[Tensor, _Sum]] = field(default_factory=dict)

    def apply(self, function: Differentiable, inputs: Sequence[Any]) -> Any:
        output, pullback = function(
            *[x.array if type(x) is Map else lasting_view(x) for x in inputs]
        )
        sums = [self.sum_of(x) for x in inputs] if self.recording else []
        constant = all(each is None for each in sums)
        arrays = output if isinstance(output, list) else [output]
        maps = [Map(array, self, constant) for array in arrays]
        if not constant:
            self.entries.append(_Entry(pullback, sums, [each.sum for each in maps]))
        return maps if arrays is output else maps[0]

    def sum_of(self, x: Any) -> _Sum | Array | None:
        if x.stop_gradient:
            return None
        if type(x) is Map:
            return x.sum
        if hasattr(x, "flat_gradient"):
            return lasting_view(x.flat_gradient)
        return self.outside.setdefault(id(x), (x, _Sum(x.shape)))[1]

    def unwind(self) -> None:
        while self.entries:
            pullback, inputs, outputs = self.entries.pop()
            if all(each.total is None for each in outputs):
                continue
            gradients = pullback(*[each.take() for each in outputs])
            for target, gradient in zip(inputs, gradients, strict=True):
                if isinstance(target, _Sum):
                    target.add(gradient)  # type: ignore[arg-type]
                elif target is not None:
                    np.add(target, gradient, out=target)  # type: ignore[arg-type]


class _Node(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, found: tuple[Map, ...], *_: Tensor) -> list[Tensor]:
        ctx.set_materialize_grads(False)
        ctx.tape, ctx.sums = found[0].tape, [each.sum for each in found]
        return [wrap(each.array) for each in found]

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor, ...]:
        for total, gradient in zip(ctx.sums, incoming, strict=True):
            if gradient is not None:
                total.total = view(gradient)
        ctx.tape.unwind()
        return paddle.zeros([1]), *(wrap(total.take()) for _, total in ctx.tape.outside.values())


def taped(x: Tensor, function: Callable[[Any], Any]) -> Any:
    """`function` may only use ops, and gives maps in any nest of lists and tuples."""
    tape = Tape(paddle.is_grad_enabled())
    start = Map(view(x), tape, x.stop_gradient)
    if not x.stop_gradient:
        tape.outside[id(x)] = x, start.sum
    nest = function(start)
    found = tuple({id(m): m for m in paddle.utils.flatten(nest) if type(m) is Map}.values())
    anchor = paddle.zeros([1])  # Paddle only comes back to a node for an input's sake
    anchor.stop_gradient = False
    tensors = _Node.apply(found, anchor, *(tensor for tensor, _ in tape.outside.values()))
    by_id = dict(zip(map(id, found), tensors, strict=True))
    return paddle.utils.map_structure(lambda each: by_id.get(id(each), each), nest)
