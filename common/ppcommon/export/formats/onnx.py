"""ONNX. The input is uint8 NHWC, as cameras and decoders give it."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ppcommon.arrays import Array
from ppcommon.export.formats.onnx_nms import append_nms
from ppcommon.export.formats.onnx_writer import OnnxWriter
from ppcommon.export.formats.unsupported import unsupported
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.grids import LARGEST, Grid, Int8, integer_weights
from ppcommon.graph.nodes import Conv, Node, Value, Window
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

INPUT = "image"

_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "minimum": "Min"}
_TWICE = np.array([1, 1, 2, 2], np.float32)


def converter() -> str:
    return f"onnx {onnx.__version__}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    save(to_onnx(graph), manifest, path)


def save(model: Any, manifest: Manifest, path: Path) -> None:
    # The manifest is inside the file too, so that it still works when copied alone.
    helper.set_model_props(model, {"manifest": msgspec.json.encode(manifest.as_tree()).decode()})
    path.write_bytes(model.SerializeToString())


def to_onnx(graph: Graph) -> Any:
    writer = OnnxWriter()
    values: dict[Value, str] = {}
    for node in graph.nodes:
        made = _emit(writer, node, *(values[x] for x in node.inputs))
        values.update(zip(node.outputs, [made] if isinstance(made, str) else made, strict=True))
    batch = graph.batch or "batch"
    outputs = {name: (values[x], [batch, *x.shape]) for name, x in graph.outputs.items()}
    if graph.nms:
        rows = append_nms(writer, outputs["boxes"][0], outputs["scores"][0], graph)
        outputs = {"detections": (rows, ["found", 7])}
    for name, (value, _) in outputs.items():
        writer.nodes.append(helper.make_node("Identity", [value], [name]))
    # onnxruntime warns of each constant that nothing reads.
    read = {name for node in writer.nodes for name in node.input}
    constants = {name: array for name, array in writer.constants.items() if name in read}
    body = helper.make_graph(
        writer.nodes,
        "detector",
        [input_of(graph)],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, (_, shape) in outputs.items()
        ],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return helper.make_model_gen_version(
        body, opset_imports=[helper.make_opsetid("", opset_for(graph))]
    )


def opset_for(graph: Graph) -> int:
    return 19 if any(isinstance(node.op, nodes.DeformConv) for node in graph.nodes) else 14


def input_of(graph: Graph) -> Any:
    channels, *size = graph.input.shape
    shape = [graph.batch or "batch", *size, channels]
    return helper.make_tensor_value_info(INPUT, TensorProto.UINT8, shape)


def planar_input(add: OnnxWriter) -> str:
    """The cast comes first, because TensorRT cannot transpose bytes."""
    return add("Transpose", add("Cast", INPUT, to=TensorProto.FLOAT), perm=[0, 3, 1, 2])


def _emit(add: OnnxWriter, node: Node, *inputs: str) -> str | list[str]:
    match node.op:
        case nodes.Input():
            return planar_input(add)
        case nodes.Constant(values):
            return add.constant(values[None])
        case nodes.Shift(values):
            return add("Add", *inputs, values.reshape(1, -1, 1, 1))
        case nodes.Normalise(scale, shift):
            scaled = add("Mul", *inputs, scale.reshape(1, -1, 1, 1))
            return add("Add", scaled, shift.reshape(1, -1, 1, 1))
        case Conv(int8=Int8() as scheme) as conv:
            return _activate(add, _int8_conv(add, inputs[0], conv, scheme), conv.activation)
        case Conv(depthwise=False) as conv if isinstance(grid := node.inputs[0].op, nodes.Constant):
            return _activate(add, _constant_conv(add, grid.values, conv), conv.activation)
        case Conv() as conv:
            y = add("Conv", *inputs, conv.weight, conv.bias, group=conv.groups, **_window(conv))
            return _activate(add, y, conv.activation)
        case nodes.DeformConv(weight, bias, activation=activation) as conv:
            x, shifts, mask = inputs
            y = add("DeformConv", x, weight, shifts, bias, mask, **_window(conv))
            return _activate(add, y, activation)
        case nodes.MaxPool() as pool:
            return add("MaxPool", *inputs, **_window(pool))
        case nodes.Mean():
            return add("GlobalAveragePool", *inputs)
        case nodes.Halve():
            return add("AveragePool", *inputs, kernel_shape=[2, 2], strides=[2, 2])
        case nodes.Upsample("nearest" | "copies"):  # OpenCV needs `mode`, though it is the default
            modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return add("Resize", *inputs, "", _TWICE, mode="nearest", **modes)
        case nodes.Upsample("bilinear"):
            return add("Resize", *inputs, "", _TWICE, mode="linear")
        case nodes.Activate(activation):
            return _activate(add, inputs[0], activation)
        case nodes.HardSigmoid(slope):  # without the Identity, OpenCV takes SE's gate for hswish
            return add("Identity", add("HardSigmoid", *inputs, alpha=slope, beta=0.5))
        case nodes.Sigmoid():
            return add("Sigmoid", *inputs)
        case nodes.Exp():
            return add("Exp", *inputs)
        case nodes.Power(exponent):
            return add("Pow", *inputs, exponent)
        case nodes.Round(step):
            steps = add("Round", add("Div", *inputs, step))
            return add("Clip", steps, -float(LARGEST), float(LARGEST))
        case nodes.Arithmetic(kind):
            return add(_ARITHMETIC[kind], *inputs)
        case nodes.Concat(axis):
            return add("Concat", *inputs, axis=axis + 1)
        case nodes.Split(axis, sizes):
            return add.several(len(sizes), "Split", *inputs, sizes, axis=axis + 1)
        case nodes.Slice(start, stop):
            return add("Slice", *inputs, [start], [stop], [1])
        case nodes.Interleave():
            pairs = add("Concat", *(add("Unsqueeze", x, [2]) for x in inputs), axis=2)
            return add("Reshape", pairs, [0, *node.output.shape])
        case nodes.Cells():
            last = add("Transpose", *inputs, perm=[0, 2, 3, 1])
            return add("Reshape", last, [0, *node.output.shape])
        case nodes.Regroup():
            return add("Reshape", *inputs, [0, *node.output.shape])
        case nodes.Expectation():
            bins = np.arange(node.inputs[0].shape[1], dtype=np.float32)
            return add("MatMul", add("Softmax", *inputs, axis=2), bins[:, None])
    raise unsupported("ONNX", node)


def _constant_conv(add: OnnxWriter, values: Array, conv: Conv) -> str:
    """As a product with the constant's patches, since OpenCV cannot convolve a constant."""
    padded = np.pad(values, [(0, 0), *[(conv.padding, conv.padding)] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (conv.kernel,) * 2, axis=(1, 2))
    patches = windows[:, :: conv.stride, :: conv.stride].transpose(0, 3, 4, 1, 2)
    weight = conv.weight.reshape(len(conv.weight), -1)
    product = add("MatMul", weight, patches.reshape(weight.shape[1], -1))
    biased = add("Add", product, conv.bias[:, None])
    return add("Reshape", biased, [1, len(weight), *patches.shape[3:]])


def _int8_conv(add: OnnxWriter, x: str, conv: Conv, scheme: Int8) -> str:
    """A float convolution between rounding steps, which runtimes fuse into an integer one."""

    def rounded(value: str, grid: Grid) -> str:
        step, zero = add.constant(grid.step), add.constant(np.uint8(grid.zero))
        return add("DequantizeLinear", add("QuantizeLinear", value, step, zero), step, zero)

    # Without an output's grid, this only imitates another runtime, whose weights have all 8 bits.
    # Unsigned, those cannot saturate; but they get no VNNI, and no integer kernel in OpenVINO.
    integers, steps = integer_weights(conv.weight, unsigned_input=bool(scheme.output))
    zero = np.int8(0) if scheme.output else np.uint8(128)
    stored = (integers.astype(np.int16) + zero).astype(zero.dtype)
    weight = add("DequantizeLinear", stored, steps, np.full(len(steps), zero), axis=0)
    bias_steps = steps * np.float32(scheme.input.step)
    whole = np.rint(conv.bias.astype(np.float64) / bias_steps).clip(-(2**30), 2**30)
    bias = add("DequantizeLinear", whole.astype(np.int32), bias_steps, axis=0)
    y = add("Conv", rounded(x, scheme.input), weight, bias, group=conv.groups, **_window(conv))
    return rounded(y, scheme.output) if scheme.output else y


def _window(op: Window) -> dict[str, list[int]]:
    return {"kernel_shape": [op.kernel] * 2, "strides": [op.stride] * 2, "pads": [op.padding] * 4}


def _activate(add: OnnxWriter, x: str, activation: Activation) -> str:
    match activation.kind:
        case "linear":
            return x
        case "relu":
            return add("Relu", x)
        case "leaky":
            return add("LeakyRelu", x, alpha=activation.slope)
        case "hswish":
            return add("HardSwish", x)
    raise unsupported("ONNX", activation)
