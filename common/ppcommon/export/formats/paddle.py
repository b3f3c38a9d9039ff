"""Paddle Inference: the graph as Paddle's own ops. The input is float32 NCHW."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle

from ppcommon.arrays import Array
from ppcommon.export.formats.paddle_program import ProgramWriter
from ppcommon.export.graph import Graph, Node
from ppcommon.export.int8.scheme import LARGEST, integer_weights
from ppcommon.ops.activation import Activation
from ppcommon.runtime.manifest import Manifest

PRECISIONS = ("fp32",)
ANY_BATCH = HAS_NMS = True

_ARITHMETIC = {
    "add": "elementwise_add",
    "subtract": "elementwise_sub",
    "multiply": "elementwise_mul",
    "minimum": "elementwise_min",
}


def converter() -> str:
    return f"paddle {paddle.__version__}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    writer = ProgramWriter()
    values: dict[Node, str] = {}
    batch = graph.batch or -1
    for node in graph.nodes:
        values[node] = _emit(writer, node, [batch, *node.shape], [values[x] for x in node.inputs])
    outputs = [values[node] for node in graph.outputs]
    for column, name in enumerate(
        _nms(writer, outputs[0], outputs[1], graph) if graph.nms else outputs
    ):
        writer.fetch(name, column)
    writer.save(path)


def _emit(add: ProgramWriter, node: Node, shape: list[int], inputs: list[str]) -> str:
    x = {"X": inputs[0]} if inputs else {}
    match node.kind:
        case "input":
            add.feed(add.variable(shape, node.name))
            return node.name
        case "constant":
            return add.constant(node["values"][None])
        case "shift":
            return add("elementwise_add", shape, x | {"Y": node["values"]}, axis=1)
        case "conv" | "deform_conv":
            y = _convolve(add, node, shape, inputs)
            y = add("elementwise_add", shape, {"X": y, "Y": node["bias"]}, axis=1)
            return _activate(add, y, shape, node["activation"])
        case "halve":
            return add("pool2d", shape, x, pooling_type="avg", ksize=[2, 2], strides=[2, 2])
        case "power":
            return add("pow", shape, x, factor=node["exponent"])
        case "round":
            x = {"X": add("elementwise_div", shape, x | {"Y": np.array([node["step"]])}, axis=-1)}
            return add(
                "clip",
                shape,
                {"X": add("round", shape, x)},
                min=-float(LARGEST),
                max=float(LARGEST),
            )
        case "activate":
            return _activate(add, inputs[0], shape, node["activation"])
        case "hard_sigmoid":
            return add("hard_sigmoid", shape, x, slope=node["slope"], offset=0.5)
        case "mean":
            return add("pool2d", shape, x, pooling_type="avg", global_pooling=True, ksize=[1, 1])
        case "max_pool":
            window = _window(node["kernel"], node["stride"])
            return add("pool2d", shape, x, pooling_type="max", ksize=[node["kernel"]] * 2, **window)
        case "upsample" | "upsample_bilinear":
            size = {"out_h": shape[2], "out_w": shape[3], "align_corners": False, "align_mode": 0}
            method = "nearest" if node.kind == "upsample" else "bilinear"
            return add(f"{method}_interp_v2", shape, x, interp_method=method, **size)
        case "concat":
            return add("concat", shape, {"X": inputs}, axis=node["axis"] + 1)
        case "slice":
            span = {"axes": [node["axis"] + 1], "starts": [node["start"]], "ends": [node["stop"]]}
            return add("slice", shape, {"Input": inputs[0]}, infer_flags=[1], **span)
        case "reshape":
            return _rearrange(add, "reshape2", inputs[0], shape, shape=[0, *node.shape])
        case "cells":
            flipped = [*node.shape[::-1]]
            flat = _rearrange(add, "reshape2", inputs[0], [shape[0], *flipped], shape=[0, *flipped])
            return _rearrange(add, "transpose2", flat, shape, axis=[0, 2, 1])
        case "weighted_sum":
            return add("matmul_v2", shape, x | {"Y": node["weights"][:, None]})
        case "sigmoid" | "softmax" | "exp":
            return add(node.kind, shape, x)
    return add(_ARITHMETIC[node.kind], shape, x | {"Y": inputs[1]}, axis=-1)


def _convolve(add: ProgramWriter, node: Node, shape: list[int], inputs: list[str]) -> str:
    operands = {"Input": inputs[0], "Filter": node["weight"]}
    kind = "conv2d" if node["groups"] == 1 else "depthwise_conv2d"
    settings = _window(node["weight"].shape[2], node["stride"]) | {
        "groups": node["groups"],
        "dilations": [1, 1],
    }
    if node.attributes.get("int8"):
        operands = _int8_operands(add, node, inputs[0], [shape[0], *node.inputs[0].shape])
    if node.kind == "deform_conv":
        kind, operands = "deformable_conv", operands | {"Offset": inputs[1], "Mask": inputs[2]}
        settings |= {"deformable_groups": 1, "im2col_step": 1}
    return add(kind, shape, operands, "Output", **settings)


def _int8_operands(add: ProgramWriter, node: Node, x: str, shape: list[int]) -> dict[str, Any]:
    """PaddleSlim's form of quantisation, whose scale is the value of the largest integer."""

    def grid(steps: Array) -> dict[str, str]:
        return {"Scale": add.constant(steps * LARGEST), "ZeroPoint": add.constant(0 * steps)}

    shared, (integers, steps) = (
        grid(np.array([node["int8"].input.step])),
        integer_weights(node["weight"]),
    )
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


def _window(kernel: int, stride: int) -> dict[str, Any]:
    return {"strides": [stride] * 2, "paddings": [kernel // 2] * 2}


def _rearrange(
    add: ProgramWriter, kind: str, x: str, result: list[int], **attributes: list[int]
) -> str:
    y = add.variable(result)
    add.append(kind, {"X": x}, {"Out": y, "XShape": add.variable([0])}, **attributes)
    return y


def _activate(add: ProgramWriter, x: str, shape: list[int], activation: Activation) -> str:
    match activation.kind:
        case "relu":
            return add("relu", shape, {"X": x})
        case "leaky":
            return add("leaky_relu", shape, {"X": x}, alpha=activation.slope)
        case "hswish":
            return add("hard_swish", shape, {"X": x}, threshold=6.0, scale=6.0, offset=3.0)
    return x


def _nms(add: ProgramWriter, boxes: str, scores: str, graph: Graph) -> list[str]:
    """Paddle's own outputs: rows of class, score and box, and how many belong to each picture."""
    nms, batch = graph.nms, graph.batch or -1
    assert nms is not None
    by_class = _rearrange(
        add, "transpose2", scores, [batch, *graph.outputs[1].shape[::-1]], axis=[0, 2, 1]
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
