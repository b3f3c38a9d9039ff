"""The kinds of node in a graph. Calling an op on values makes its node.

Shapes leave out the batch. A map is (C, H, W) and rows are (P, C), so an `axis` counts from 0 and
formats that keep a batch add one.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ppcommon.arrays import Array
from ppcommon.graph.grids import Int8
from ppcommon.ops.activation import LINEAR, Activation

Shape = tuple[int, ...]
BOTH = "+"  # between the names of layers that were merged into one node


@dataclass(frozen=True, eq=False)
class Node:
    op: "Op"
    inputs: tuple["Value", ...] = field(repr=False)  # printing every path would never end
    shapes: tuple[Shape, ...]  # of its outputs
    layer: str  # the name of the model's layer that it comes from

    @property
    def layers(self) -> list[str]:
        return self.layer.split(BOTH)

    @property
    def outputs(self) -> list["Value"]:
        return [Value(self, index) for index in range(len(self.shapes))]

    @property
    def output(self) -> "Value":
        [only] = self.outputs
        return only


@dataclass(frozen=True)
class Value:
    """One output of a node."""

    node: Node
    index: int = 0

    @property
    def shape(self) -> Shape:
        return self.node.shapes[self.index]

    @property
    def op(self) -> "Op":
        return self.node.op

    @property
    def is_map(self) -> bool:
        return len(self.shape) == 3


class Op:
    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [inputs[0]]

    def node(self, *inputs: Value, layer: str = "") -> Node:
        return Node(self, inputs, tuple(self.shapes(*(x.shape for x in inputs))), layer)

    def __call__(self, *inputs: Value, layer: str = "") -> Value:
        return self.node(*inputs, layer=layer).output


@dataclass(frozen=True)
class Input(Op):
    """RGB from 0 to 255."""

    shape: Shape

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [self.shape]


@dataclass(frozen=True, eq=False)
class Constant(Op):
    """The same for every picture of a batch."""

    values: Array

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [self.values.shape]


@dataclass(frozen=True, eq=False)
class Shift(Op):
    """Adds a number to each channel."""

    values: Array


@dataclass(frozen=True, eq=False)
class Normalise(Op):
    """x · scale + shift for each channel: the input's standardisation, or a trained BatchNorm."""

    scale: Array
    shift: Array


class Window(Op):
    """A square window, padded by half of itself, so that the stride alone sets the output's size."""

    stride: int

    @property
    def kernel(self) -> int:
        raise NotImplementedError

    @property
    def padding(self) -> int:
        return self.kernel // 2

    def _strided(self, channels: int, x: Shape) -> list[Shape]:
        return [(channels, *(-(-side // self.stride) for side in x[1:]))]


@dataclass(frozen=True, eq=False)
class Weighted(Window):
    weight: Array = field(repr=False)  # [out, in, k, k]
    bias: Array = field(repr=False)
    stride: int = 1
    activation: Activation = LINEAR

    @property
    def kernel(self) -> int:
        return self.weight.shape[2]

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return self._strided(len(self.weight), inputs[0])


@dataclass(frozen=True, eq=False)
class Conv(Weighted):
    depthwise: bool = False  # then its weight is [channels, 1, k, k]
    int8: Int8 | None = None

    @property
    def groups(self) -> int:
        return len(self.weight) if self.depthwise else 1

    @property
    def pointwise(self) -> bool:
        return not self.depthwise and self.kernel == self.stride == 1


@dataclass(frozen=True, eq=False)
class DeformConv(Weighted):
    """Its inputs are the map, each tap's Δy and Δx, and each tap's weight."""


@dataclass(frozen=True)
class MaxPool(Window):
    size: int
    stride: int

    @property
    def kernel(self) -> int:
        return self.size

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return self._strided(inputs[0][0], inputs[0])


@dataclass(frozen=True)
class Mean(Op):
    """Of each channel."""

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [(inputs[0][0], 1, 1)]


@dataclass(frozen=True)
class Halve(Op):
    """The mean of each 2×2 block, of a map with even sides."""

    def shapes(self, *inputs: Shape) -> list[Shape]:
        channels, height, width = inputs[0]
        return [(channels, height // 2, width // 2)]


@dataclass(frozen=True)
class Upsample(Op):
    """To twice the height and width. "copies" is "nearest", made of joins and transposes."""

    method: Literal["nearest", "bilinear", "copies"] = "nearest"

    def shapes(self, *inputs: Shape) -> list[Shape]:
        channels, height, width = inputs[0]
        return [(channels, 2 * height, 2 * width)]


class Elementwise(Op):
    """The same function of each number."""


@dataclass(frozen=True)
class Activate(Elementwise):
    activation: Activation


@dataclass(frozen=True)
class HardSigmoid(Elementwise):
    """clip(slope · x + 0.5, 0, 1)."""

    slope: float


@dataclass(frozen=True)
class Sigmoid(Elementwise):
    pass


@dataclass(frozen=True)
class Exp(Elementwise):
    pass


@dataclass(frozen=True)
class Power(Elementwise):
    exponent: float


@dataclass(frozen=True)
class Round(Elementwise):
    """To whole steps, as a symmetric int8 grid does. It gives their number."""

    step: float


@dataclass(frozen=True)
class Arithmetic(Op):
    """The second input may have length 1 along any axis."""

    kind: Literal["add", "subtract", "multiply", "minimum"]


@dataclass(frozen=True)
class Concat(Op):
    axis: int

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [_resized(inputs[0], self.axis, sum(shape[self.axis] for shape in inputs))]


@dataclass(frozen=True)
class Split(Op):
    axis: int
    sizes: tuple[int, ...]

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [_resized(inputs[0], self.axis, size) for size in self.sizes]


@dataclass(frozen=True)
class Slice(Op):
    """A range of a map's channels."""

    start: int
    stop: int

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [_resized(inputs[0], 0, self.stop - self.start)]


@dataclass(frozen=True)
class Interleave(Op):
    """The channels of two maps, in turn."""

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [_resized(inputs[0], 0, 2 * inputs[0][0])]


@dataclass(frozen=True)
class Cells(Op):
    """A map's cells as rows."""

    def shapes(self, *inputs: Shape) -> list[Shape]:
        channels, height, width = inputs[0]
        return [(height * width, channels)]


@dataclass(frozen=True)
class Regroup(Op):
    """The same numbers in rows of another width."""

    width: int

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [(inputs[0][0] * inputs[0][1] // self.width, self.width)]


@dataclass(frozen=True)
class Expectation(Op):
    """Each row's mean column number, under its softmax."""

    def shapes(self, *inputs: Shape) -> list[Shape]:
        return [(inputs[0][0], 1)]


ADD, SUBTRACT = Arithmetic("add"), Arithmetic("subtract")
MULTIPLY, MINIMUM = Arithmetic("multiply"), Arithmetic("minimum")


def constant(values: Array) -> Value:
    return Constant(np.ascontiguousarray(values, np.float32))()


def activated(x: Value, activation: Activation, layer: str = "") -> Value:
    return x if activation == LINEAR else Activate(activation)(x, layer=layer)


def joined(maps: list[Value]) -> Value:
    return maps[0] if len(maps) == 1 else Concat(0)(*maps)


def sliced(x: Value, start: int, stop: int) -> Value:
    return x if (start, stop) == (0, x.shape[0]) else Slice(start, stop)(x)


def _resized(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])
