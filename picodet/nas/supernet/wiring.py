"""Which channels of a model are the same ones, found by following them through its ops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from paddle import Tensor

from ppcommon.layers.model import Model
from ppcommon.ops.norm import Norm


@dataclass(eq=False)
class Group:
    """The outputs of one dense convolution, wherever they go."""

    size: int
    pinned: bool = False  # something reads these channels by their places


@dataclass(frozen=True)
class Wiring:
    """The groups along a tensor's first axis and, of a dense kernel, along its second."""

    axes: list[list[Group]]
    stride: int  # of the map that it makes; 0 for a single pixel


@dataclass(frozen=True)
class _Map:
    recorder: "_Tracer"
    groups: list[Group]
    stride: int


def trace(model: Model) -> dict[str, Wiring]:
    """The wiring of every tensor, by name."""
    tracer = _Tracer()
    for level in model(_Map(tracer, [Group(3)], 1)):
        _pin(level.raw)
    return {name: tracer.found[id(tensor)] for name, tensor in model.state_dict().items()}


def _pin(*maps: _Map) -> int:
    """Gives the number of their channels."""
    groups = [group for x in maps for group in x.groups]
    for group in groups:
        group.pinned = True
    return sum(group.size for group in groups)


class _Tracer:
    """Each public method stands for the op of the same name in `ppcommon.ops.maps`."""

    def __init__(self) -> None:
        self.found: dict[int, Wiring] = {}

    def _note(self, tensors: Sequence[Tensor | None], stride: int, *axes: list[Group]) -> None:
        for tensor in tensors:
            self.found[id(tensor)] = Wiring([list(groups) for groups in axes], stride)

    def standardise(self, x: _Map, *_: Any) -> _Map:
        _pin(x)
        return x

    def conv(
        self,
        x: _Map,
        weight: Tensor,
        *,
        stride: int = 1,
        bias: Tensor | None = None,
        norm: Norm | None = None,
        **_: Any,
    ) -> _Map:
        depthwise = weight.shape[1] == 1
        y = _Map(self, x.groups if depthwise else [Group(weight.shape[0])], x.stride * stride)
        self._note([weight], y.stride, y.groups, *([] if depthwise else [x.groups]))
        self._note(norm[:4] if norm else [bias], y.stride, y.groups)
        return y

    def squeeze_excite(
        self, x: _Map, down: Tensor, down_bias: Tensor, up: Tensor, up_bias: Tensor, _: float
    ) -> _Map:
        hidden = self.conv(replace(x, stride=0), down, bias=down_bias)
        self._note([up], 0, x.groups, hidden.groups)
        self._note([up_bias], 0, x.groups)
        return x

    def max_pool(self, x: _Map, _: int, stride: int) -> _Map:
        return replace(x, stride=x.stride * stride)

    def upsample(self, x: _Map) -> _Map:
        return replace(x, stride=x.stride // 2)

    def add(self, a: _Map, b: _Map) -> _Map:
        same = dict(zip(b.groups, a.groups, strict=True))
        for wiring in self.found.values():
            for groups in wiring.axes:
                groups[:] = [same.get(group, group) for group in groups]
        return a

    def join(self, maps: list[_Map]) -> _Map:
        return replace(maps[0], groups=[group for x in maps for group in x.groups])

    def halves(self, x: _Map) -> list[_Map]:
        return [replace(x, groups=[Group(_pin(x) // 2, pinned=True)]) for _ in range(2)]

    def interleave(self, even: _Map, odd: _Map) -> _Map:
        return replace(even, groups=[Group(_pin(even, odd), pinned=True)])
