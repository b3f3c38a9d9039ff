"""ncnn: `model.param`, a line of text for each layer, and their weights in `model.bin`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.formats.unsupported import unsupported
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.grids import integer_weights
from ppcommon.graph.nodes import Conv, Node, Value, Weighted
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

_MAGIC = 7767517
_STORAGE_TAGS = {"float32": 0, "float16": 0x01306B47, "int8": 0x000D4B38}
_ARITHMETIC = {"add": 0, "subtract": 1, "multiply": 2, "minimum": 5}


class _Layer(NamedTuple):
    kind: str
    parameters: dict[int, Any]  # by ncnn's numbers
    kernel: Array | None = None
    floats: Sequence[Array] = ()  # stored after the kernel, as they are


def converter() -> str:
    return f"ncnn format {_MAGIC}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    storage = np.float32 if manifest.precision == "fp32" else np.float16
    names = {graph.input: "image"} | {value: name for name, value in graph.outputs.items()}
    lines: list[str] = []
    made: list[str] = []
    weights: list[bytes] = []
    copies: dict[Value, list[str]] = {}  # in ncnn a blob has one reader

    def append(layer: _Layer, name: str, inputs: list[str], outputs: list[str]) -> None:
        lines.append(_line(layer, f"{name}_{len(lines)}", inputs, outputs))
        made.extend(outputs)
        weights.extend(_stored(layer, storage))

    for node in graph.nodes:
        name, blobs = node.layer or "layer", [copies[x].pop() for x in node.inputs]
        *steps, last = _layers(node)
        for layer in steps:
            inputs, blobs = blobs, [f"b{len(made)}"]
            append(layer, name, inputs, blobs)
        outputs = [names.get(y, f"b{len(made) + y.index}") for y in node.outputs]
        append(last, name, blobs, outputs)
        for value, blob in zip(node.outputs, outputs, strict=True):
            copies[value] = [blob]
            if graph.readers[value] > 1:
                copies[value] = [f"{blob}_{copy}" for copy in range(graph.readers[value])]
                append(_Layer("Split", {}), name, [blob], copies[value])
    path.write_text(
        "\n".join([str(_MAGIC), f"{len(lines)} {len(made)}", *lines, ""]),
        encoding="utf-8",
        newline="\n",
    )
    path.with_suffix(".bin").write_bytes(b"".join(weights))


def _line(layer: _Layer, name: str, inputs: list[str], outputs: list[str]) -> str:
    def text(value: float) -> str:
        return f"{value:e}" if isinstance(value, float) else str(value)

    settings = [
        f"{-23300 - key}={','.join(map(text, [len(value), *value]))}"
        if isinstance(value, list)
        else f"{key}={text(value)}"
        for key, value in layer.parameters.items()
    ]
    counts = str(len(inputs)), str(len(outputs))
    return " ".join([layer.kind, name, *counts, *inputs, *outputs, *settings])


def _stored(layer: _Layer, storage: type) -> list[bytes]:
    """A kernel starts with a tag for its number type, and is padded to four bytes."""
    floats = [np.asarray(array, np.float32).tobytes() for array in layer.floats]
    if layer.kernel is None:
        return floats
    kernel = layer.kernel if layer.kernel.dtype == np.int8 else layer.kernel.astype(storage)
    tag = _STORAGE_TAGS[kernel.dtype.name].to_bytes(4, "little")
    return [tag, kernel.tobytes(), bytes(-kernel.nbytes % 4), *floats]


def _layers(node: Node) -> list[_Layer]:
    """Those that do the node's work, one after another."""
    match node.op:
        case nodes.Cells():
            flat = dict(enumerate(node.output.shape))
            return [_Layer("Reshape", flat), _Layer("Permute", {0: 1})]
        case nodes.Expectation():
            bins = np.arange(node.inputs[0].shape[1])
            return [
                _Layer("Softmax", {0: 1, 1: 1}),
                _Layer("InnerProduct", {0: 1, 2: len(bins)}, bins),
            ]
    return [_layer(node)]


def _layer(node: Node) -> _Layer:
    extents = dict(enumerate(node.shapes[0][::-1]))
    match node.op:
        case nodes.Input():
            return _Layer("Input", extents)
        case nodes.Constant(values):
            return _Layer("MemoryData", extents, floats=[values])
        case nodes.Shift(values):
            return _Layer("Bias", {0: len(values)}, floats=[values])
        case Conv(depthwise=True) as conv:
            return _weighted("ConvolutionDepthWise", conv, _window(conv) | {7: conv.groups})
        case Conv() as conv if _is_vector(node.inputs[0]):
            return _weighted("InnerProduct", conv, {1: 1, 2: conv.weight.size})
        case Conv() as conv:
            return _weighted("Convolution", conv, _window(conv))
        case nodes.DeformConv() as deformable:
            return _weighted("DeformableConv2D", deformable, _window(deformable))
        case nodes.MaxPool(size, stride) as pool:
            return _Layer("Pooling", {0: 0, 1: size, 2: stride, 3: pool.padding, 5: 1})
        case nodes.Mean():
            return _Layer("Pooling", {0: 1, 4: 1})
        case nodes.Halve():
            return _Layer("Pooling", {0: 1, 1: 2, 2: 2, 5: 1})
        case nodes.Upsample(method):
            return _Layer("Interp", {0: 2 if method == "bilinear" else 1, 1: 2.0, 2: 2.0})
        case nodes.Activate(Activation("hswish")):
            return _Layer("HardSwish", {0: 1 / 6, 1: 0.5})
        case nodes.Activate(Activation("relu" | "leaky", slope)):
            return _Layer("ReLU", {0: float(slope)})
        case nodes.Activate(activation):
            raise unsupported("ncnn", activation)
        case nodes.HardSigmoid(slope):
            return _Layer("HardSigmoid", {0: slope, 1: 0.5})
        case nodes.Sigmoid():
            return _Layer("Sigmoid", {})
        case nodes.Exp():
            return _Layer("UnaryOp", {0: 7})
        case nodes.Power(exponent):
            return _Layer("BinaryOp", {0: 6, 1: 1, 2: exponent})
        case nodes.Arithmetic(kind):
            return _Layer("BinaryOp", {0: _ARITHMETIC[kind]})
        case nodes.Concat(axis):
            return _Layer("Concat", {0: axis})
        case nodes.Split(axis, sizes):
            return _Layer("Slice", {0: list(sizes), 1: axis})
        case nodes.Slice(start, stop):
            return _Layer("Crop", {9: [start], 10: [stop], 11: [0]})
        case nodes.Regroup():
            return _Layer("Reshape", extents)
    raise unsupported("ncnn", node)


def _is_vector(x: Value) -> bool:
    """Pooling leaves ncnn one axis. A map that is 1×1 by chance keeps three, and must."""
    if isinstance(x.op, nodes.Mean):
        return True
    return x.shape[1:] == (1, 1) and bool(x.node.inputs) and _is_vector(x.node.inputs[0])


def _window(conv: Weighted) -> dict[int, Any]:
    return {1: conv.kernel, 3: conv.stride, 4: conv.padding, 5: 1, 6: conv.weight.size}


def _weighted(kind: str, conv: Weighted, own: dict[int, Any]) -> _Layer:
    parameters = {0: len(conv.weight)} | own | _fused(conv.activation)
    if not (isinstance(conv, Conv) and conv.int8):
        return _Layer(kind, parameters, conv.weight, [conv.bias])
    integers, steps = integer_weights(conv.weight)
    scales = [1 / steps, np.array([1 / conv.int8.input.step])]
    # With hswish, going straight to integers takes more instructions than going through floats.
    if conv.int8.handed_on and conv.activation.kind != "hswish" and kind != "InnerProduct":
        scales.append(np.array([1 / conv.int8.handed_on.step]))
    term = 101 if len(scales) == 3 else 1
    return _Layer(kind, parameters | {8: term}, integers, [conv.bias, *scales])


def _fused(activation: Activation) -> dict[int, Any]:
    match activation.kind:
        case "linear":
            return {}
        case "relu":
            return {9: 1}
        case "leaky":
            return {9: 2, 10: [activation.slope]}
        case "hswish":
            return {9: 6, 10: [1 / 6, 0.5]}
    raise unsupported("ncnn", activation)
