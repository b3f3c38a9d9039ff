"""From a graph's ops to its convolutions: the arrays of each, and how they are wired."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ppcommon.arrays import Array, Weights
from ppcommon.errors import UserError
from ppcommon.ops.norm import EPSILON
from ppcommon.weights.exported.program import Op, Program
from ppcommon.weights.exported.wiring import Link, Wiring, activation_name, last_layers

_MOST_LAYERS = 1000
_CONVOLUTIONS = ("conv2d", "depthwise_conv2d", "deformable_conv")
_ACTIVATIONS = {
    "relu": "relu",
    "leaky_relu": "leaky",
    "hardswish": "hswish",
    "hardsigmoid": "hardsigmoid",
    "sigmoid": "sigmoid",
}
# What our networks have between their convolutions.
_JOINING = {
    *("add", "multiply", "relu", "sigmoid", "pool2d", "nearest_interp", "bilinear_interp"),
    *("concat", "split", "split_with_num", "slice", "reshape", "transpose", "channel_shuffle"),
}
_NORM_PARTS = ("mean", "variance", "weight", "bias")


@dataclass(frozen=True)
class _Map:
    """What is known of a value that comes from the picture."""

    sources: frozenset[str] = frozenset()
    result_of: str | None = None  # a layer, while only its bias and BatchNorm have followed
    placed: bool = False  # CoordConv's two channels have just been added
    stranger: str | None = None  # an op on the way here that our networks do not have


class Layers:
    """`weights` are named as ours are, but for a layer's name, which is its number."""

    def __init__(self, program: Program, arrays: Weights, source: str) -> None:
        self.weights: Weights = {}
        self.wiring: Wiring = {}
        # If the graph standardises the picture itself, it is to pixels · scale + shift.
        self.scale: Array | None = None
        self.shift: Array = np.zeros(3)
        self._source, self._unused = source, dict(arrays)
        self._maps = {name: _Map() for name, shape in program.fed.items() if len(shape) == 4}
        for op in program.ops:
            self._follow(op)
        self._join_outputs()

    def _follow(self, op: Op) -> None:
        maps = [self._maps[name] for name in op.inputs if name in self._maps]
        if op.kind == "reshape" and op.inputs[0] in self._unused:  # a bias, on its way
            self._unused[op.outputs[0]] = self._unused.pop(op.inputs[0])
        elif maps and op.kind != "shape":
            self._maps |= dict.fromkeys(op.outputs, self._result(op, maps))

    def _result(self, op: Op, maps: list[_Map]) -> _Map:
        x, settings = maps[0], op.attributes
        arrays = [self._unused.pop(name) for name in op.inputs if name in self._unused]
        sources = frozenset().union(*(each.sources for each in maps))
        stranger = next((each.stranger for each in maps if each.stranger), None)
        if op.kind in _CONVOLUTIONS:
            return self._convolution(op, arrays, _Map(sources, None, x.placed, stranger))
        if layer := x.result_of:
            if op.kind == "batch_norm" and math.isclose(settings["epsilon"], EPSILON, rel_tol=0.01):
                names = (f"{layer}.norm.{part}" for part in _NORM_PARTS)
                self.weights |= dict(zip(names, arrays, strict=True))
                return x
            if op.kind == "add" and arrays and f"{layer}.norm.mean" not in self.weights:
                self.weights[f"{layer}.bias"] = arrays[0].ravel()
                return x
            if op.kind in _ACTIVATIONS:
                slope = settings.get("negative_slope", settings.get("slope", 0.0))
                self.wiring[layer].activation = activation_name(_ACTIVATIONS[op.kind], slope)
                return replace(x, result_of=None)
        if not sources and arrays and op.kind == "multiply" and self.scale is None:
            self.scale = arrays[0].reshape(3)
        elif not sources and arrays and op.kind == "add" and self.scale is not None:
            self.shift = self.shift + arrays[0].reshape(3)
        elif op.kind not in _JOINING or (arrays and op.kind != "concat"):
            stranger = stranger or op.kind
        placed = op.kind == "concat" and len(op.inputs) - len(maps) >= 2
        return _Map(sources, None, placed, stranger)

    def _convolution(self, op: Op, arrays: list[Array], x: _Map) -> _Map:
        layer = f"{len(self.wiring):04}"
        if fault := x.stranger or _oddity(op, arrays):
            raise UserError(
                f"{self._source} is a graph of another architecture: "
                f"its convolution {int(layer) + 1} takes {fault}, which no model here has."
            )
        if len(self.wiring) == _MOST_LAYERS:
            raise UserError(f"{self._source} has over {_MOST_LAYERS} convolutions.")
        [kernel] = arrays
        if x.placed:
            kernel, self.weights[f"{layer}.position"] = map(np.copy, np.split(kernel, [-2], axis=1))
        self.weights[f"{layer}.weight"] = kernel
        self.wiring[layer] = Link(op.attributes["strides"][0], x.sources)
        return _Map(frozenset([layer]), layer)

    def _join_outputs(self) -> None:
        """Outputs that read the same map are one layer here: the classes, and then the boxes."""
        together = defaultdict(list)
        for layer in sorted(last_layers(self.wiring), key=self._gives_scores, reverse=True):
            self.wiring[layer].activation = "linear"  # the rest is decoding
            if f"{layer}.bias" in self.weights:
                together[self.wiring[layer].sources].append(layer)
        for first, *others in together.values():
            for part in ("weight", "bias"):
                arrays = [self.weights.pop(f"{layer}.{part}") for layer in (first, *others)]
                self.weights[f"{first}.{part}"] = np.concatenate(arrays)
            for layer in others:
                del self.wiring[layer]

    def _gives_scores(self, layer: str) -> bool:
        return self.wiring[layer].activation == "sigmoid"


def _oddity(op: Op, arrays: list[Array]) -> str | None:
    if len(arrays) != 1 or arrays[0].ndim != 4:
        return "a kernel that is shared or computed"
    if set(op.attributes["dilations"]) != {1}:
        return "dilation"
    if set(op.attributes["paddings"]) != {arrays[0].shape[2] // 2}:
        return "a padding of its own"
    return None
