"""ncnn: `model.param`, a line of text for each layer, and their weights in `model.bin`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.graph import Graph, Node, in_order
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

PRECISIONS = ("fp32", "fp16")
ANY_BATCH = HAS_NMS = False

_MAGIC = 7767517
_STORAGE_TAGS = {"fp32": (0, np.float32), "fp16": (0x01306B47, np.float16)}
_ARITHMETIC = {"add": 0, "subtract": 1, "multiply": 2}

# A layer's type, its parameters by ncnn's numbers, and its weights: a kernel first, or None.
Layer = tuple[str, dict[int, Any], list[Array | None]]


def converter() -> str:
    return f"ncnn format {_MAGIC}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    graph = _with_cells_in_two_steps(graph)
    readers = Counter(source for node in graph.nodes for source in node.inputs)
    lines, weights = [], []
    blobs: dict[Node, list[str]] = {}
    for node in graph.nodes:
        kind, parameters, arrays = _layer(node)
        inputs = [blobs[source].pop() for source in node.inputs]
        lines.append(_line(kind, node.name, inputs, [node.name], parameters))
        weights += [
            _stored(array, manifest.precision if index == 0 else None)
            for index, array in enumerate(arrays)
            if array is not None
        ]
        blobs[node] = [node.name]
        if readers[node] > 1:  # in ncnn a blob has one reader
            blobs[node] = [f"{node.name}_{copy}" for copy in range(readers[node])]
            lines.append(_line("Split", f"{node.name}_split", [node.name], blobs[node], {}))
    blob_count = len(graph.nodes) + sum(count for count in readers.values() if count > 1)
    path.write_text(
        "\n".join([str(_MAGIC), f"{len(lines)} {blob_count}", *lines, ""]), newline="\n"
    )
    path.with_suffix(".bin").write_bytes(b"".join(weights))


def _with_cells_in_two_steps(graph: Graph) -> Graph:
    graph = graph.copy()
    for node in graph.nodes:
        if node.kind == "cells":
            flat = Node("reshape", node.inputs, node.shape[::-1], name=f"{node.name}_flat")
            node.kind, node.inputs = "transpose", [flat]
    return replace(graph, nodes=in_order(graph.outputs))


def _line(
    kind: str, name: str, inputs: list[str], outputs: list[str], parameters: dict[int, Any]
) -> str:
    def text(value: float) -> str:
        return f"{value:e}" if isinstance(value, float) else str(value)

    settings = [
        f"{-23300 - key}={','.join(map(text, [len(value), *value]))}"
        if isinstance(value, list)
        else f"{key}={text(value)}"
        for key, value in parameters.items()
    ]
    return " ".join([kind, name, str(len(inputs)), str(len(outputs)), *inputs, *outputs, *settings])


def _stored(array: Array, precision: str | None) -> bytes:
    """A kernel starts with a tag for its number type and is padded to four bytes; the rest is raw."""
    if precision is None:
        return array.astype(np.float32).tobytes()
    tag, number_type = _STORAGE_TAGS[precision]
    data = array.astype(number_type).tobytes()
    return tag.to_bytes(4, "little") + data + bytes(-len(data) % 4)


def _layer(node: Node) -> Layer:
    extents = dict(enumerate(node.shape[::-1]))
    match node.kind:
        case "input":
            return "Input", extents, []
        case "constant":
            return "MemoryData", extents, [None, node["values"]]
        case "shift":
            return "Bias", {0: len(node["values"])}, [None, node["values"]]
        case "conv" if node["groups"] > 1:
            return (
                "ConvolutionDepthWise",
                _conv(node) | {7: node["groups"]},
                [node["weight"], node["bias"]],
            )
        case "conv" if _is_vector(node):
            sizes = {0: node.shape[0], 1: 1, 2: node["weight"].size}
            return (
                "InnerProduct",
                sizes | _fused(node["activation"]),
                [node["weight"], node["bias"]],
            )
        case "conv":
            return "Convolution", _conv(node), [node["weight"], node["bias"]]
        case "deform_conv":
            return "DeformableConv2D", _conv(node), [node["weight"], node["bias"]]
        case "halve":
            return "Pooling", {0: 1, 1: 2, 2: 2, 5: 1}, []
        case "power":
            return "BinaryOp", {0: 6, 1: 1, 2: node["exponent"]}, []
        case "activate" if node["activation"].kind == "hswish":
            return "HardSwish", {0: 1 / 6, 1: 0.5}, []
        case "activate":
            return "ReLU", {0: float(node["activation"].slope)}, []
        case "hard_sigmoid":
            return "HardSigmoid", {0: node["slope"], 1: 0.5}, []
        case "mean":
            return "Pooling", {0: 1, 4: 1}, []
        case "max_pool":
            return (
                "Pooling",
                {0: 0, 1: node["kernel"], 2: node["stride"], 3: node["kernel"] // 2, 5: 1},
                [],
            )
        case "upsample" | "upsample_bilinear":
            return "Interp", {0: 1 if node.kind == "upsample" else 2, 1: 2.0, 2: 2.0}, []
        case "concat":
            return "Concat", {0: node["axis"]}, []
        case "slice":
            return "Crop", {9: [node["start"]], 10: [node["stop"]], 11: [node["axis"]]}, []
        case "reshape":
            return "Reshape", extents, []
        case "transpose":
            return "Permute", {0: 1}, []
        case "sigmoid":
            return "Sigmoid", {}, []
        case "softmax":
            return "Softmax", {0: 1, 1: 1}, []
        case "exp":
            return "UnaryOp", {0: 7}, []
        case "weighted_sum":
            return "InnerProduct", {0: 1, 2: len(node["weights"])}, [node["weights"]]
    return "BinaryOp", {0: _ARITHMETIC[node.kind]}, []


def _is_vector(node: Node) -> bool:
    """Pooling leaves ncnn one axis. A map that is 1×1 by chance keeps three, and must."""
    return node.kind == "mean" or (node.kind == "conv" and _is_vector(node.inputs[0]))


def _conv(node: Node) -> dict[int, Any]:
    outputs, _, kernel, _ = node["weight"].shape
    shape = {0: outputs, 1: kernel, 3: node["stride"], 4: kernel // 2, 5: 1, 6: node["weight"].size}
    return shape | _fused(node["activation"])


def _fused(activation: Activation) -> dict[int, Any]:
    kinds: dict[str, dict[int, Any]] = {
        "linear": {},
        "relu": {9: 1},
        "leaky": {9: 2, 10: [activation.slope]},
        "hswish": {9: 6, 10: [1 / 6, 0.5]},
    }
    return kinds[activation.kind]
