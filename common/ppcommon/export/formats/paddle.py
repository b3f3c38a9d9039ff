"""Paddle Inference: the graph as Paddle's own ops. The input is float32 NCHW."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle

from ppcommon.arrays import Array
from ppcommon.export.formats.paddle_program import ProgramWriter
from ppcommon.export.formats.unsupported import unsupported
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.grids import LARGEST, Int8, integer_weights
from ppcommon.graph.nodes import Conv, Node, Value, Weighted, Window
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

_ARITHMETIC = {
    "add": "elementwise_add",
    "subtract": "elementwise_sub",
    "multiply": "elementwise_mul",
    "minimum": "elementwise_min",
}


def converter() -> str:
    return f"paddle {paddle.__version__}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    write_program(graph, path)


def write_program(graph: Graph, path: Path) -> None:
    writer = ProgramWriter()
    values: dict[Value, str] = {}
    for node in graph.nodes:
        made = _emit(writer, node, graph.batch or -1, [values[x] for x in node.inputs])
        values.update(zip(node.outputs, [made] if isinstance(made, str) else made, strict=True))
    outputs = [values[x] for x in graph.outputs.values()]
    if graph.nms:
        outputs = _nms(writer, outputs[0], outputs[1], graph)
    for column, name in enumerate(outputs):
        writer.fetch(name, column)
    writer.save(path)


def _emit(add: ProgramWriter, node: Node, batch: int, inputs: list[str]) -> str | list[str]:
    x, shape = {"X": inputs[0]} if inputs else {}, [batch, *node.shapes[0]]
    match node.op:
        case nodes.Input():
            add.feed(add.variable(shape, "image"))
            return "image"
        case nodes.Constant(values):
            return add.constant(values[None])
        case nodes.Shift(values):
            return add("elementwise_add", shape, x | {"Y": values}, axis=1)
        case Weighted() as conv:
            y = _convolve(add, conv, inputs, [batch, *node.inputs[0].shape], shape)
            y = add("elementwise_add", shape, {"X": y, "Y": conv.bias}, axis=1)
            return _activate(add, y, shape, conv.activation)
        case nodes.MaxPool(size) as pool:
            return add("pool2d", shape, x, pooling_type="max", ksize=[size] * 2, **_window(pool))
        case nodes.Mean():
            return add("pool2d", shape, x, pooling_type="avg", global_pooling=True, ksize=[1, 1])
        case nodes.Halve():
            return add("pool2d", shape, x, pooling_type="avg", ksize=[2, 2], strides=[2, 2])
        case nodes.Upsample("copies"):
            return _doubled(add, inputs[0], batch, *node.inputs[0].shape)
        case nodes.Upsample(method):
            # Lite wants the size, and paddle2onnx the scale.
            doubled = {"out_h": shape[2], "out_w": shape[3], "scale": [2.0, 2.0]}
            corners = {"align_corners": False, "align_mode": 0}
            return add(f"{method}_interp_v2", shape, x, interp_method=method, **doubled, **corners)
        case nodes.Activate(activation):
            return _activate(add, inputs[0], shape, activation)
        case nodes.HardSigmoid(slope):
            return add("hard_sigmoid", shape, x, slope=slope, offset=0.5)
        case nodes.Sigmoid():
            return add("sigmoid", shape, x)
        case nodes.Exp():
            return add("exp", shape, x)
        case nodes.Power(exponent):
            return add("pow", shape, x, factor=exponent)
        case nodes.Round(step):
            steps = add("elementwise_div", shape, x | {"Y": np.array([step])}, axis=-1)
            whole = {"X": add("round", shape, {"X": steps})}
            return add("clip", shape, whole, min=-float(LARGEST), max=float(LARGEST))
        case nodes.Arithmetic(kind):
            return add(_ARITHMETIC[kind], shape, x | {"Y": inputs[1]}, axis=-1)
        case nodes.Concat(axis):
            return add("concat", shape, {"X": inputs}, axis=axis + 1)
        case nodes.Split(axis, sizes):
            parts = [add.variable([batch, *each]) for each in node.shapes]
            add.append("split", x, {"Out": parts}, axis=axis + 1, sections=list(sizes))
            return parts
        case nodes.Cells():
            flipped = [*node.output.shape[::-1]]
            flat = _rearrange(add, "reshape2", inputs[0], [batch, *flipped], shape=[0, *flipped])
            return _rearrange(add, "transpose2", flat, shape, axis=[0, 2, 1])
        case nodes.Regroup():
            return _rearrange(add, "reshape2", inputs[0], shape, shape=[0, *shape[1:]])
        case nodes.Expectation():
            rows, bins = node.inputs[0].shape
            odds = add("softmax", [batch, rows, bins], x)
            return add("matmul_v2", shape, {"X": odds, "Y": np.arange(bins)[:, None]})
    raise unsupported("Paddle and Lite", node)


def _convolve(
    add: ProgramWriter, conv: Weighted, inputs: list[str], before: list[int], after: list[int]
) -> str:
    operands = {"Input": inputs[0], "Filter": conv.weight}
    settings = _window(conv) | {"dilations": [1, 1]}
    if not isinstance(conv, Conv):
        operands |= {"Offset": inputs[1], "Mask": inputs[2]}
        settings |= {"groups": 1, "deformable_groups": 1, "im2col_step": 1}
        return add("deformable_conv", after, operands, "Output", **settings)
    if conv.int8:
        operands = _int8_operands(add, conv, conv.int8, inputs[0], before)
    kind = "depthwise_conv2d" if conv.depthwise else "conv2d"
    return add(kind, after, operands, "Output", groups=conv.groups, **settings)


def _int8_operands(
    add: ProgramWriter, conv: Conv, scheme: Int8, x: str, shape: list[int]
) -> dict[str, Any]:
    """PaddleSlim's form of quantisation, whose scale is the value of the largest integer."""

    def grid(steps: Array) -> dict[str, str]:
        return {"Scale": add.constant(steps * LARGEST), "ZeroPoint": add.constant(0 * steps)}

    shared = grid(np.array([scheme.input.step]))
    integers, steps = integer_weights(conv.weight)
    for kind in ("quantize_linear", "dequantize_linear"):  # Lite pairs them by their one scale
        x = add(kind, shape, {"X": x} | shared, "Y", bit_length=8, quant_axis=-1)
    weight = add(
        "dequantize_linear",
        integers.shape,
        {"X": integers} | grid(steps),
        "Y",
        bit_length=8,
        quant_axis=0,
    )
    return {"Input": x, "Filter": weight}


def _doubled(add: ProgramWriter, x: str, batch: int, channels: int, height: int, width: int) -> str:
    """Rows are repeated by a join. Columns are too, while a transpose has made rows of them."""

    def reshaped(x: str, *shape: int) -> str:
        return _rearrange(add, "reshape2", x, [batch, *shape], shape=[0, *shape])

    def turned_and_repeated(x: str, rows: int, columns: int) -> str:
        table = reshaped(x, rows, columns)
        turned = _rearrange(add, "transpose2", table, [batch, columns, rows], axis=[0, 2, 1])
        return add("concat", [batch, columns, 2 * rows], {"X": [turned, turned]}, axis=2)

    wide = turned_and_repeated(x, channels * height, width)
    tall = turned_and_repeated(wide, 2 * width, channels * height)
    return reshaped(tall, channels, 2 * height, 2 * width)


def _window(op: Window) -> dict[str, Any]:
    return {"strides": [op.stride] * 2, "paddings": [op.padding] * 2}


def _rearrange(
    add: ProgramWriter, kind: str, x: str, result: list[int], **attributes: list[int]
) -> str:
    y = add.variable(result)
    add.append(kind, {"X": x}, {"Out": y, "XShape": add.variable([0])}, **attributes)
    return y


def _activate(add: ProgramWriter, x: str, shape: list[int], activation: Activation) -> str:
    match activation.kind:
        case "linear":
            return x
        case "relu":
            return add("relu", shape, {"X": x})
        case "leaky":
            return add("leaky_relu", shape, {"X": x}, alpha=activation.slope)
        case "hswish":
            return add("hard_swish", shape, {"X": x}, threshold=6.0, scale=6.0, offset=3.0)
    raise unsupported("Paddle and Lite", activation)


def _nms(add: ProgramWriter, boxes: str, scores: str, graph: Graph) -> list[str]:
    """Paddle's own outputs: rows of class, score and box, and how many belong to each picture."""
    nms, batch = graph.nms, graph.batch or -1
    assert nms is not None
    by_class = _rearrange(
        add, "transpose2", scores, [batch, *graph.outputs["scores"].shape[::-1]], axis=[0, 2, 1]
    )
    rows, counts = add.variable([-1, 6]), add.variable([batch], kind=np.int32)
    inputs = {"BBoxes": boxes, "Scores": by_class}
    outputs = {"Out": rows, "Index": add.variable([-1, 1], kind=np.int32)}
    shared = {
        "background_label": -1,
        "score_threshold": float(nms.score),
        "keep_top_k": nms.max_detections,
    }
    if nms.method == "greedy":
        own = {
            "nms_top_k": nms.candidates_per_class,
            "nms_threshold": float(nms.iou),
            "nms_eta": 1.0,
        }
        add.append(
            "multiclass_nms3",
            inputs,
            outputs | {"NmsRoisNum": counts},
            normalized=True,
            **shared,
            **own,
        )
    else:
        own = {
            "nms_top_k": -1,
            "post_threshold": float(nms.score),
            "gaussian_sigma": float(nms.sigma),
        }
        gaussian = nms.method == "matrix-gaussian"
        add.append(
            "matrix_nms",
            inputs,
            outputs | {"RoisNum": counts},
            normalized=False,
            use_gaussian=gaussian,
            **shared,
            **own,
        )
    return [rows, counts]
