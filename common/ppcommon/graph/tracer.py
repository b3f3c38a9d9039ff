"""Records what a model does, op by op, and optimises nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from inspect import unwrap
from typing import Any

import numpy as np
from paddle import Tensor, nn

from ppcommon.arrays import Array, Size
from ppcommon.errors import UserError
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import ADD, MULTIPLY, SUBTRACT, Op, Value, constant
from ppcommon.layers.model import Model
from ppcommon.ops import maps, rows
from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.anchor_decoding import decode_anchors
from ppcommon.ops.coord_conv import coord_conv
from ppcommon.ops.coordinates import coordinates
from ppcommon.ops.deform_conv import deform_conv
from ppcommon.ops.norm import EPSILON, Norm
from ppcommon.runtime.decoding import level_name


def trace(model: Model, size: Size, *, decoded: bool = True) -> Graph:
    """The outputs are "boxes" and "scores" or, if not `decoded`, the head's map of each level."""
    with tracing(model, size) as image:
        levels = model(image)
        if decoded:
            boxes, scores = model.decode(levels)
            return Graph({"boxes": boxes.value, "scores": scores.value})
    raw = {level_name(index): level.raw.value for index, level in enumerate(levels)}
    return Graph(raw, decoding=model.decoding())


@contextmanager
def tracing(model: nn.Layer, size: Size) -> Iterator["Traced"]:
    """Gives a picture for `model` to be called on. It is left in evaluation mode."""
    model.eval()
    owners = {id(tensor): name.rpartition(".")[0] for name, tensor in model.state_dict().items()}
    names = _Names(owners)
    with ExitStack() as hooks:
        for name, layer in model.named_sublayers():
            entering = layer.register_forward_pre_hook(lambda *_, name=name: names.enter(name))
            hooks.callback(entering.remove)
            hooks.callback(layer.register_forward_post_hook(names.leave).remove)
        yield Traced(nodes.Input((3, *size))(), names)


@dataclass
class _Names:
    """A node is named after the layer that owns its weights, or else the one that is running."""

    owners: dict[int, str]  # by a tensor's id
    running: list[str] = field(default_factory=lambda: [""])

    def enter(self, name: str) -> None:
        self.running.append(name)

    def leave(self, *_: object) -> None:
        self.running.pop()

    def of(self, weights: Tensor | None) -> str:
        return self.owners.get(id(weights), self.running[-1])


@dataclass(frozen=True)
class Traced:
    """What flows through a model in the place of a tensor."""

    value: Value
    names: _Names

    @property
    def shape(self) -> list[int]:
        """As a tensor's: channels last."""
        first, *rest = self.value.shape
        return [1, *rest, first] if self.value.is_map else [1, first, *rest]

    def record(self, op: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """`ops.dispatch` calls this in the place of `op`."""
        if op not in _RULES:
            raise UserError(f"The op '{op.__name__}' cannot be traced.")
        return _RULES[op](*arguments, **options)

    def then(self, op: Op, *others: "Traced | Value", weights: Tensor | None = None) -> "Traced":
        inputs = [x.value if isinstance(x, Traced) else x for x in (self, *others)]
        return Traced(op(*inputs, layer=self.names.of(weights)), self.names)

    def split(self, axis: int, sizes: Sequence[int]) -> list["Traced"]:
        node = nodes.Split(axis, tuple(sizes)).node(self.value, layer=self.names.of(None))
        return [Traced(value, self.names) for value in node.outputs]

    def __add__(self, other: "Traced") -> "Traced":
        return self.then(ADD, other)

    def __sub__(self, other: "Traced") -> "Traced":
        return self.then(SUBTRACT, other)

    def __mul__(self, other: "Traced") -> "Traced":
        return self.then(MULTIPLY, other)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().clone().numpy()  # of a view, `numpy` would copy the whole buffer


def _standardise(x: Traced, mean: Sequence[float], std: Sequence[float]) -> Traced:
    return x.then(nodes.Normalise(1 / np.array(std), -np.divide(mean, std)))


def _activate(x: Traced, activation: Activation) -> Traced:
    return x if activation == LINEAR else x.then(nodes.Activate(activation))


def _finish(x: Traced, norm: Norm | None = None, activation: Activation = LINEAR) -> Traced:
    if norm is not None:
        scale = _array(norm.weight) / np.sqrt(_array(norm.variance) + EPSILON)
        shift = _array(norm.bias) - _array(norm.mean) * scale
        x = x.then(nodes.Normalise(scale, shift), weights=norm.weight)
    return _activate(x, activation)


def _conv(
    x: Traced, weight: Tensor, *, stride: int = 1, bias: Tensor | None = None, **ending: Any
) -> Traced:
    shift = np.zeros(len(weight), np.float32) if bias is None else _array(bias)
    op = nodes.Conv(_array(weight), shift, stride, depthwise=weight.shape[1] < x.shape[3])
    return _finish(x.then(op, weights=weight), **ending)


def _coord_conv(
    x: Traced, weight: Tensor, position: Tensor, *, end: float = 1.0, **ending: Any
) -> Traced:
    kernel = np.concatenate([_array(weight), _array(position)], axis=1)
    placed = x.then(nodes.Concat(0), constant(coordinates(x.shape[1], x.shape[2], end)))
    op = nodes.Conv(kernel, np.zeros(len(kernel), np.float32))
    return _finish(placed.then(op, weights=weight), **ending)


def _deform_conv(
    x: Traced, offsets: Traced, weight: Tensor, *, stride: int = 1, **ending: Any
) -> Traced:
    taps = weight.shape[2] ** 2
    shifts, logits = offsets.split(0, [2 * taps, taps])
    op = nodes.DeformConv(_array(weight), np.zeros(len(weight), np.float32), stride)
    return _finish(x.then(op, shifts, logits.then(nodes.Sigmoid()), weights=weight), **ending)


def _concat(parts: list[Traced], axis: int) -> Traced:
    return parts[0].then(nodes.Concat(axis), *parts[1:]) if parts[1:] else parts[0]


def _affine(x: Traced, scale: Array, shift: Array) -> Traced:
    scaled = x.then(MULTIPLY, constant(scale))
    return scaled.then(ADD, constant(shift)) if shift.any() else scaled


_RULES: dict[Callable[..., Any], Callable[..., Any]] = {
    maps.standardise: _standardise,
    maps.conv: _conv,
    maps.conv_to_one: _conv,
    coord_conv: _coord_conv,
    deform_conv: _deform_conv,
    maps.batch_norm: _finish,
    maps.activate: _activate,
    maps.add: lambda a, b, activation=LINEAR: _activate(a + b, activation),
    maps.hard_sigmoid: lambda x, slope: x.then(nodes.HardSigmoid(slope)),
    maps.gate: lambda x, logits: x * logits.then(nodes.Sigmoid()),
    maps.global_mean: lambda x: x.then(nodes.Mean()),
    maps.max_pool: lambda x, kernel, stride: x.then(nodes.MaxPool(kernel, stride)),
    maps.halve: lambda x: x.then(nodes.Halve()),
    maps.upsample: lambda x: x.then(nodes.Upsample()),
    maps.upsample_bilinear: lambda x: x.then(nodes.Upsample("bilinear")),
    maps.join: lambda parts: _concat(parts, 0),
    maps.halves: lambda x: x.split(0, [x.shape[3] // 2] * 2),
    maps.interleave: lambda even, odd: even.then(nodes.Interleave(), odd),
    rows.from_maps: lambda levels: _concat([x.then(nodes.Cells()) for x in levels], 0),
    rows.regroup: lambda x, width: x.then(nodes.Regroup(width)),
    rows.split: lambda x, widths: x.split(1, widths),
    rows.concat: lambda parts: _concat(parts, 1),
    rows.sigmoid: lambda x: x.then(nodes.Sigmoid()),
    rows.exp: lambda x: x.then(nodes.Exp()),
    rows.at_most: lambda x, limit: x.then(nodes.MINIMUM, constant(np.full(x.shape[1:], limit))),
    rows.power: lambda x, exponent: x.then(nodes.Power(float(exponent))),
    rows.affine: _affine,
    rows.expectation: lambda x: x.then(nodes.Expectation()),
    # These are written in other ops, so their own bodies are followed.
    maps.squeeze_excite: unwrap(maps.squeeze_excite),
    decode_anchors: unwrap(decode_anchors),
}
