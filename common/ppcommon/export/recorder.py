"""Records a model's ops as a deployable graph, with BatchNorm and normalisation folded in.

Each public method stands for the op of the same name in `ppcommon.ops`.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array, Size
from ppcommon.config import Nms
from ppcommon.export.graph import Graph, Node, in_order, make_node
from ppcommon.export.symbol import MapSymbol, RowSymbol, cut, padded
from ppcommon.layers.model import Model
from ppcommon.ops.activation import LINEAR, RELU, Activation
from ppcommon.ops.coordinates import coordinates
from ppcommon.ops.norm import EPSILON, Norm


def record(model: Model, size: Size, batch: int | None = 1, nms: Nms | None = None) -> Graph:
    image = Node("input", [], (3, *size), name="image")
    model.eval()
    boxes, scores = (rows.node for rows in model.decode(model(Recorder().map(image, range(3)))))
    if nms is not None:  # as postprocessing does before its own NMS
        limits = constant(np.tile(np.array(size[::-1] * 2), (boxes.shape[0], 1)))
        boxes = make_node("minimum", [make_node("activate", [boxes], activation=RELU), limits])
    boxes.name, scores.name = "boxes", "scores"
    return Graph(in_order([boxes, scores]), image, [boxes, scores], batch, nms)


class Recorder:
    def map(self, node: Node, places: Iterable[int]) -> MapSymbol:
        return MapSymbol(self, [(node, int(place)) for place in places])

    def standardise(self, x: MapSymbol, mean: Sequence[float], std: Sequence[float]) -> MapSymbol:
        # Taken into the bias, the mean would be wrong along the zero-padded borders.
        centred = make_node("shift", [x.exact()], values=-np.array(mean, np.float32))
        return replace(self.map(centred, range(3)), pending_scale=1 / np.array(std))

    def conv(
        self,
        x: MapSymbol,
        weight: Tensor,
        *,
        stride: int = 1,
        bias: Tensor | None = None,
        norm: Norm | None = None,
        activation: Activation = LINEAR,
    ) -> MapSymbol:
        kernel, shift = _folded(weight, bias, norm)
        enlarged = np.array([node.kind == "upsample" for node, _ in x.channels])
        if kernel.shape[1:] != (len(enlarged), 1, 1) or stride > 1 or not 0 < enlarged.mean() < 1:
            return self._conv(x, kernel, shift, stride, activation, pad=norm is not None)
        # A 1×1 convolution commutes with upsampling, and before it has a quarter of the pixels.
        small = MapSymbol(self, [(node.inputs[0], i) for node, i in compress(x.channels, enlarged)])
        rest = MapSymbol(self, list(compress(x.channels, ~enlarged)))
        coarse = self._conv(small, kernel[:, enlarged], 0 * shift, 1, LINEAR, pad=True)
        fine = self._conv(rest, kernel[:, ~enlarged], shift, 1, LINEAR, pad=True)
        return self.add(fine, self.upsample(coarse), activation)

    def _conv(
        self,
        x: MapSymbol,
        kernel: Array,
        bias: Array,
        stride: int,
        activation: Activation,
        pad: bool,
    ) -> MapSymbol:
        source, outputs = x.gathered, len(kernel)
        if x.pending_scale is not None:
            kernel = kernel * x.pending_scale[:, None, None]
        if kernel.shape[1] < len(x.channels):
            kernel, bias, places = source.spread(kernel, 0), source.spread(bias, 0), source.places
        else:
            extra = padded(outputs) - outputs if pad else 0
            kernel = np.pad(source.spread(kernel, 1), [(0, extra), (0, 0), (0, 0), (0, 0)])
            bias, places = np.pad(bias, (0, extra)), np.arange(outputs)
        return self.map(_conv_node(source.node, kernel, bias, stride, activation), places)

    def coord_conv(
        self,
        x: MapSymbol,
        weight: Tensor,
        position: Tensor,
        *,
        norm: Norm | None = None,
        activation: Activation = LINEAR,
    ) -> MapSymbol:
        # The term's input is constant: runtimes work it out as they load, and the file stays small.
        grid = self.map(constant(coordinates(*x.shape[1:3])), range(2))
        kernel, bias = _folded(position, None, norm)
        term = self._conv(grid, kernel, 0 * bias, 1, LINEAR, pad=norm is not None)
        return self.add(self.conv(x, weight, norm=norm), term, activation)

    def deform_conv(
        self,
        x: MapSymbol,
        offsets: MapSymbol,
        weight: Tensor,
        *,
        stride: int = 1,
        norm: Norm | None = None,
        activation: Activation = LINEAR,
    ) -> MapSymbol:
        plain, places = self.conv(
            x, weight, stride=stride, norm=norm, activation=activation
        ).gathered
        moves, taps = offsets.gathered.node, weight.shape[2] ** 2
        mask = make_node("sigmoid", [cut(moves, 0, 2 * taps, 3 * taps)])
        inputs = [*plain.inputs, cut(moves, 0, 0, 2 * taps), mask]
        return self.map(replace(plain, kind="deform_conv", inputs=inputs), places)

    def squeeze_excite(
        self,
        x: MapSymbol,
        down: Tensor,
        down_bias: Tensor,
        up: Tensor,
        up_bias: Tensor,
        slope: float,
    ) -> MapSymbol:
        source = x.gathered
        means = self.global_mean(x)
        hidden = self._conv(means, down.numpy(), down_bias.numpy(), 1, RELU, pad=True).gathered
        kernel = source.spread(hidden.spread(up.numpy(), 1), 0)
        logits = _conv_node(hidden.node, kernel, source.spread(up_bias.numpy(), 0), 1, LINEAR)
        gate = make_node("hard_sigmoid", [logits], slope=slope)
        return self.map(make_node("multiply", [source.node, gate]), source.places)

    def gate(self, x: MapSymbol, logits: MapSymbol) -> MapSymbol:
        return self.map(
            make_node("multiply", [x.exact(), make_node("sigmoid", [logits.exact()])]),
            range(x.shape[3]),
        )

    def global_mean(self, x: MapSymbol) -> MapSymbol:
        return self._spatial("mean", x, (1, 1))

    def max_pool(self, x: MapSymbol, kernel: int, stride: int) -> MapSymbol:
        return self._spatial(
            "max_pool", x, _strided(x.shape[1:3], stride), kernel=kernel, stride=stride
        )

    def halve(self, x: MapSymbol) -> MapSymbol:
        return self._spatial("halve", x, _strided(x.shape[1:3], 2))

    def upsample(self, x: MapSymbol) -> MapSymbol:
        return self._spatial("upsample", x, [2 * side for side in x.shape[1:3]])

    def upsample_bilinear(self, x: MapSymbol) -> MapSymbol:
        return self._spatial("upsample_bilinear", x, [2 * side for side in x.shape[1:3]])

    def _spatial(
        self, kind: str, x: MapSymbol, size: Sequence[int], **attributes: object
    ) -> MapSymbol:
        node, places = x.gathered
        return self.map(make_node(kind, [node], (node.shape[0], *size), **attributes), places)

    def add(self, a: MapSymbol, b: MapSymbol, activation: Activation = LINEAR) -> MapSymbol:
        first, second = a.gathered, b.gathered
        assert (first.places == second.places).all() and first.node.shape == second.node.shape
        total = make_node("add", [first.node, second.node])
        if activation != LINEAR:
            total = make_node("activate", [total], activation=activation)
        return self.map(total, first.places)

    def join(self, maps: list[MapSymbol]) -> MapSymbol:
        return MapSymbol(self, [channel for x in maps for channel in x.channels])

    def halves(self, x: MapSymbol) -> list[MapSymbol]:
        half = len(x.channels) // 2
        return [MapSymbol(self, x.channels[:half]), MapSymbol(self, x.channels[half:])]

    def interleave(self, even: MapSymbol, odd: MapSymbol) -> MapSymbol:
        return MapSymbol(self, list(chain(*zip(even.channels, odd.channels, strict=True))))

    def from_maps(self, maps: list[MapSymbol]) -> RowSymbol:
        channels = maps[0].shape[3]
        levels = [
            make_node("cells", [x.exact()], (math.prod(x.shape[1:3]), channels)) for x in maps
        ]
        count = sum(node.shape[0] for node in levels)
        return RowSymbol(self, make_node("concat", levels, (count, channels), axis=0), maps)

    def regroup(self, rows: RowSymbol, width: int) -> RowSymbol:
        return self._rows("reshape", rows, (math.prod(rows.node.shape) // width, width))

    def split(self, rows: RowSymbol, widths: list[int]) -> list[RowSymbol]:
        spans = [(end - width, end) for end, width in zip(accumulate(widths), widths, strict=True)]
        if rows.maps is None:
            return [RowSymbol(self, cut(rows.node, 1, *span)) for span in spans]
        return [
            self.from_maps([MapSymbol(self, x.channels[a:b]) for x in rows.maps]) for a, b in spans
        ]

    def concat(self, parts: list[RowSymbol]) -> RowSymbol:
        shape = parts[0].shape[1], sum(part.shape[2] for part in parts)
        return RowSymbol(self, make_node("concat", [part.node for part in parts], shape, axis=1))

    def sigmoid(self, rows: RowSymbol) -> RowSymbol:
        return self._rows("sigmoid", rows)

    def exp(self, rows: RowSymbol) -> RowSymbol:
        return self._rows("exp", rows)

    def power(self, rows: RowSymbol, exponent: float) -> RowSymbol:
        return self._rows("power", rows, exponent=float(exponent))

    def affine(self, rows: RowSymbol, scale: Array, shift: Array) -> RowSymbol:
        node = rows.node
        for kind, values in (("multiply", scale), ("add", shift)):
            if values.any():
                node = make_node(kind, [node, constant(values)])
        return RowSymbol(self, node)

    def expectation(self, rows: RowSymbol) -> RowSymbol:
        count, bins = rows.node.shape
        return self._rows(
            "weighted_sum",
            self._rows("softmax", rows),
            (count, 1),
            weights=np.arange(bins, dtype=np.float32),
        )

    def _rows(
        self, kind: str, rows: RowSymbol, shape: Sequence[int] | None = None, **attributes: object
    ) -> RowSymbol:
        return RowSymbol(self, make_node(kind, [rows.node], shape, **attributes))


def constant(values: Array) -> Node:
    return make_node("constant", [], values.shape, values=np.ascontiguousarray(values, np.float32))


def _strided(size: Sequence[int], stride: int) -> list[int]:
    return [-(-side // stride) for side in size]


def _conv_node(
    source: Node, kernel: Array, bias: Array, stride: int, activation: Activation
) -> Node:
    return make_node(
        "conv",
        [source],
        (len(kernel), *_strided(source.shape[1:], stride)),
        weight=kernel.astype(np.float32),
        bias=bias.astype(np.float32),
        stride=stride,
        groups=source.shape[0] // kernel.shape[1],
        activation=activation,
    )


def _folded(weight: Tensor, bias: Tensor | None, norm: Norm | None) -> tuple[Array, Array]:
    kernel = weight.numpy()
    if norm is None:
        return kernel, np.zeros(len(kernel)) if bias is None else bias.numpy()
    scale = norm.weight.numpy() / np.sqrt(norm.variance.numpy() + EPSILON)
    return kernel * scale[:, None, None, None], norm.bias.numpy() - norm.mean.numpy() * scale
