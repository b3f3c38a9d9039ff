"""ONNX. The input is uint8 NHWC, as cameras and decoders give it."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ppcommon.export.formats.onnx_nms import append_nms
from ppcommon.export.formats.onnx_writer import OnnxWriter
from ppcommon.export.graph import Graph, Node
from ppcommon.export.int8.scheme import Grid, integer_weights
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

PRECISIONS = ("fp32", "int8")
ANY_BATCH = HAS_NMS = True

_PLAIN = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "minimum": "Min",
    "mean": "GlobalAveragePool",
    "sigmoid": "Sigmoid",
    "softmax": "Softmax",
    "exp": "Exp",
}


def converter() -> str:
    return f"onnx {onnx.__version__}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    model = to_onnx(graph)
    # Inside the file too, so that it still works when copied alone.
    helper.set_model_props(model, {"manifest": msgspec.json.encode(manifest).decode()})
    path.write_bytes(model.SerializeToString())


def to_onnx(graph: Graph) -> Any:
    writer = OnnxWriter()
    values: dict[Node, str] = {}
    for node in graph.nodes:
        values[node] = _emit(writer, node, *(values[source] for source in node.inputs))
    batch = graph.batch or "batch"
    outputs = {node.name: (values[node], [batch, *node.shape]) for node in graph.outputs}
    if graph.nms:
        boxes, scores = (values[node] for node in graph.outputs)
        rows = append_nms(writer, boxes, scores, graph)
        outputs = {"detections": (rows, ["found", 7])}
    for name, (value, _) in outputs.items():
        writer.nodes.append(helper.make_node("Identity", [value], [name]))
    body = helper.make_graph(
        writer.nodes,
        "detector",
        [
            helper.make_tensor_value_info(
                "image", TensorProto.UINT8, [batch, *graph.input.shape[1:], 3]
            )
        ],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, (_, shape) in outputs.items()
        ],
        [numpy_helper.from_array(array, name) for name, array in writer.constants.items()],
    )
    opset = 19 if any(node.kind == "deform_conv" for node in graph.nodes) else 14
    return helper.make_model_gen_version(body, opset_imports=[helper.make_opsetid("", opset)])


def _emit(add: OnnxWriter, node: Node, *inputs: str) -> str:
    match node.kind:
        case "input":
            return add("Cast", add("Transpose", node.name, perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        case "constant":
            return add.constant(node["values"][None])
        case "shift":
            return add("Add", *inputs, node["values"].reshape(1, -1, 1, 1))
        case "conv":
            window = _window(node["weight"].shape[2], node["stride"])
            if node.attributes.get("int8"):
                return _activate(add, _int8_conv(add, inputs[0], node, window), node["activation"])
            y = add("Conv", *inputs, node["weight"], node["bias"], group=node["groups"], **window)
            return _activate(add, y, node["activation"])
        case "deform_conv":
            x, shifts, mask = inputs
            window = _window(node["weight"].shape[2], node["stride"])
            y = add("DeformConv", x, node["weight"], shifts, node["bias"], mask, **window)
            return _activate(add, y, node["activation"])
        case "halve":
            return add("AveragePool", *inputs, kernel_shape=[2, 2], strides=[2, 2])
        case "power":
            return add("Pow", *inputs, node["exponent"])
        case "activate":
            return _activate(add, inputs[0], node["activation"])
        case "hard_sigmoid":
            return add("HardSigmoid", *inputs, alpha=node["slope"], beta=0.5)
        case "max_pool":
            return add("MaxPool", *inputs, **_window(node["kernel"], node["stride"]))
        case "upsample":
            modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return add("Resize", *inputs, "", np.array([1, 1, 2, 2], np.float32), **modes)
        case "upsample_bilinear":
            return add("Resize", *inputs, "", np.array([1, 1, 2, 2], np.float32), mode="linear")
        case "concat":
            return add("Concat", *inputs, axis=node["axis"] + 1)
        case "slice":
            return add("Slice", *inputs, [node["start"]], [node["stop"]], [node["axis"] + 1])
        case "reshape":
            return add("Reshape", *inputs, [0, *node.shape])
        case "cells":
            return add("Reshape", add("Transpose", *inputs, perm=[0, 2, 3, 1]), [0, *node.shape])
        case "weighted_sum":
            return add("MatMul", *inputs, node["weights"][:, None])
    return add(_PLAIN[node.kind], *inputs)


def _int8_conv(add: OnnxWriter, x: str, node: Node, window: dict[str, list[int]]) -> str:
    """A float convolution between rounding steps, which runtimes fuse into an integer one."""

    def rounded(value: str, grid: Grid) -> str:
        step, zero = add.constant(grid.step), add.constant(np.uint8(grid.zero))
        return add("DequantizeLinear", add("QuantizeLinear", value, step, zero), step, zero)

    scheme, (integers, steps) = node["int8"], integer_weights(node["weight"])
    # Unsigned weights: with signed ones, x86 without VNNI saturates its 16-bit sums.
    unsigned, middle = (
        (integers.astype(np.int16) + 128).astype(np.uint8),
        np.full(len(steps), 128, np.uint8),
    )
    weight = add("DequantizeLinear", unsigned, steps, middle, axis=0)
    bias_steps = steps * np.float32(scheme.input.step)
    whole = (
        np.rint(node["bias"].astype(np.float64) / bias_steps).clip(-(2**30), 2**30).astype(np.int32)
    )
    bias = add("DequantizeLinear", whole, bias_steps, axis=0)
    y = add("Conv", rounded(x, scheme.input), weight, bias, group=node["groups"], **window)
    return rounded(y, scheme.output) if scheme.output else y


def _window(kernel: int, stride: int) -> dict[str, list[int]]:
    return {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}


def _activate(add: OnnxWriter, x: str, activation: Activation) -> str:
    match activation.kind:
        case "relu":
            return add("Relu", x)
        case "leaky":
            return add("LeakyRelu", x, alpha=activation.slope)
        case "hswish":
            return add("HardSwish", x)
    return x
