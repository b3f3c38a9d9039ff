"""Small stand-ins for what PaddleDetection exports: nameless arrays, and BatchNorm not folded."""

import random
from functools import partial

import numpy as np

from ppcommon.export.formats.paddle_program import ProgramWriter
from ppcommon.graph import nodes
from ppcommon.graph.tracer import trace

_JOINING = {
    nodes.Concat: "concat",
    nodes.Interleave: "concat",
    nodes.Upsample: "nearest_interp_v2",
    nodes.Sigmoid: "sigmoid",
    nodes.Split: "split",
    **dict.fromkeys((nodes.MaxPool, nodes.Mean, nodes.Halve), "pool2d"),
}
_ACTIVATIONS = {"relu": "relu", "hswish": "hard_swish", "leaky": "leaky_relu"}
_REQUIRED = {"pool2d": {"ksize": [1, 1], "pooling_type": "avg"}}
_NORM = {"Scale": "weight", "Bias": "bias", "Mean": "mean", "Variance": "variance"}


def distinct_arrays(model):
    """Gives the model arrays of which no two are alike, and returns them."""
    numbers = np.random.default_rng(0)
    arrays = {
        name: numbers.uniform(0.5, 1.5, array.shape).astype(np.float32)
        * (array if array.ndim == 4 else 1)
        for name, array in model.arrays().items()
    }
    model.assign(arrays, "the test")
    return arrays


def write_export(model, folder, seed=0, swapped=None, standardising=None):
    """The ops come in a random order of those that are possible. Only their wiring is true.

    `swapped` replaces kinds of op, and `standardising` is a scale and shift inside the graph.
    """
    arrays, config, writer = model.arrays(), model.config, ProgramWriter()
    graph, names = trace(model, config.size, decoded=False), {}

    def op(kind, inputs, out="Out", **attributes):
        attributes = _REQUIRED.get(kind, {}) | attributes
        return writer((swapped or {}).get(kind, kind), [-1], inputs, out, **attributes)

    def convolution(node, inputs, rows=slice(None)):
        window = {"strides": [node.op.stride] * 2, "paddings": [node.op.padding] * 2}
        slots = dict(zip(("Input", "Offset", "Mask"), inputs, strict=False))
        kind = "deformable_conv" if inputs[1:] else "conv2d"
        y = op(kind, slots | {"Filter": node.op.weight[rows]}, "Output", dilations=[1, 1], **window)
        if f"{node.layer}.bias" not in arrays:
            return y
        bias = op("reshape2", {"X": node.op.bias[rows]}, shape=[1, -1, 1, 1])
        return op("elementwise_add", {"X": y, "Y": bias})

    def coordinates():
        x = op("scale", {"X": op("range", {})}, scale=0.1)
        return op("scale", {"X": x}, scale=2.0 if config.neck.coord_end == 1 else 1.0)

    for node in _shuffled(graph, seed):
        inputs = [name for x in node.inputs for name in names[x.node]]
        match node.op:
            case nodes.Input():
                made = [writer.variable([-1, 3, *config.size], "image")]
                writer.feed("image")
            case nodes.Constant():
                made = [coordinates(), coordinates()]
            case nodes.Normalise() if not node.layer:
                made = inputs
                for kind, values in zip(("mul", "add"), standardising or (), strict=False):
                    made = [op(f"elementwise_{kind}", {"X": made[0], "Y": np.float32(values)})]
            case nodes.Normalise():
                parts = {slot: arrays[f"{node.layer}.{part}"] for slot, part in _NORM.items()}
                made = [op("batch_norm", {"X": inputs, **parts}, "Y", epsilon=1e-5)]
            case nodes.Conv() if node.layer.startswith("head.outputs") and "gates" in dir(
                model.head
            ):
                boxes, classes = (partial(convolution, node, inputs, s) for s in np.s_[-32:, :-32])
                made = [boxes(), op("sigmoid", {"X": classes()})]
            case nodes.Weighted():
                made = [convolution(node, inputs)]
            case nodes.Activate(activation):
                slope = {"alpha": activation.slope} if activation.slope else {}
                made = [op(_ACTIVATIONS[activation.kind], {"X": inputs}, **slope)]
            case nodes.HardSigmoid(slope):
                made = [op("hard_sigmoid", {"X": inputs}, slope=slope)]
            case nodes.Arithmetic(kind):
                made = [op(f"elementwise_{kind[:3]}", {"X": inputs[0], "Y": inputs[1]})]
            case _:
                made = [op(_JOINING[type(node.op)], {"X": inputs})]
        names[node] = made
    if hasattr(config.head, "anchors"):
        levels = zip(
            graph.outputs.values(), config.strides, config.head.anchors_by_level, strict=True
        )
        for raw, stride, anchors in levels:
            settings = {"class_num": model.classes, "scale_x_y": config.head.alpha}
            anchors = [int(side) for anchor in anchors for side in anchor]
            op(
                "yolo_box",
                {"X": names[raw.node]},
                anchors=anchors,
                downsample_ratio=stride,
                **settings,
            )
    op(
        "multiclass_nms3",
        {},
        nms_threshold=0.55,
        keep_top_k=100,
        nms_top_k=1000,
        score_threshold=0.3,
    )
    folder.mkdir(parents=True, exist_ok=True)
    writer.save(folder / "model.pdmodel")
    return folder


def _shuffled(graph, seed):
    chance, depths = random.Random(seed), {}
    for node in graph.nodes:
        depths[node] = max((depths[x.node] for x in node.inputs), default=0) + chance.uniform(1, 9)
    return sorted(depths, key=depths.get)
