"""Every op on every back end, over awkward shapes, against Paddle."""

import importlib
from functools import cache

import cv2
import numpy as np
import paddle
import pytest
from paddle import nn

from ppcommon.config import Nms
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.export.targets import target_for
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.tracer import trace, tracing
from ppcommon.layers.conv import ConvBN
from ppcommon.layers.squeeze_excite import SqueezeExcite
from ppcommon.layers.variants import CoordConvBN, DeformConvBN
from ppcommon.ops import maps, rows
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU, Activation
from ppcommon.ops.dispatch import stock_ops
from ppcommon.runtime.card import Card
from ppcommon.runtime.decoding import Bins, level_name
from ppcommon.runtime.exports import FORMATS
from ppcommon.runtime.manifest import Input, Manifest
from ppcommon.runtime.self_test import SelfTest
from tests.graphs import SIZE, assert_close, model_of, noise, outputs_of, unsettled

SHAPES = [(7, 5, 6), (1, 1, 10), (2, 9, 24)]  # height, width and channels
RUNTIMES = {
    "onnxruntime": "onnx",
    "openvino": "onnx",
    "ncnn": "ncnn",
    "paddle": "paddle",
    "lite": "lite",
}


class EveryOp(nn.Layer):
    def __init__(self, width):
        super().__init__()
        self.stem = ConvBN(3, width, 3, HSWISH)
        kinds = [(width, 1, RELU, 1), (width + 1, 3, LEAKY, 2), (5, 1, LINEAR, 2), (3, 3, RELU, 1)]
        kinds += [(None, k, act, s) for k, act in ((3, LEAKY), (5, HSWISH)) for s in (1, 2)]
        self.branches = nn.LayerList([ConvBN(width, *kind) for kind in kinds])
        self.branches.append(SqueezeExcite(width, slope=0.2))
        self.branches.append(CoordConvBN(width, 7, 3, LEAKY))
        self.branches.append(DeformConvBN(width, 4, 3, RELU))
        self.one, self.wide = ConvBN(width, 1, 5, HSWISH), ConvBN(2 * width, 3, 1, HSWISH)

    def forward(self, image):
        x = self.stem(maps.standardise(image, (120.0, 110.0, 100.0), (60.0, 50.0, 70.0)))
        y, large = self.branches[0](x), maps.upsample(x)
        cells = rows.from_maps([x, large])
        first, rest = rows.split(rows.sigmoid(cells), [1, cells.shape[2] - 1])
        scale = np.linspace(-1, 2, rest.shape[1] * rest.shape[2], dtype=np.float32).reshape(
            rest.shape[1:]
        )
        return [
            *(branch(x) for branch in self.branches),
            *(maps.add(x, y, activation) for activation in (LINEAR, RELU, LEAKY, HSWISH)),
            *(maps.max_pool(x, *window) for window in ((3, 2), (5, 1))),
            maps.conv_to_one(x, self.one.weight, norm=self.one.norm.state(), activation=HSWISH),
            self.wide(maps.join([large, maps.upsample_bilinear(y)])),
            maps.halve(large),
            maps.gate(x, maps.global_mean(y)),
            maps.interleave(*maps.halves(maps.join([x, y]))[::-1]),
            maps.halves(maps.max_pool(x, 3, 1))[1],
            rows.expectation(rows.regroup(cells, 2)),
            rows.concat(
                [rows.power(rest, 0.4) * first, rows.exp(rows.at_most(first, 0.5)) - first]
            ),
            rows.affine(rest, scale, 1 - scale),
        ]


@cache
def case(shape):
    paddle.seed(0)
    *size, width = shape
    model = unsettled(EveryOp(width))
    with tracing(model, size) as image:
        graph = Graph({level_name(index): y.value for index, y in enumerate(model(image))})
    with stock_ops():
        outputs = [y.numpy() for y in model(paddle.to_tensor(noise(size)))]
    return graph, [y.transpose(0, 3, 1, 2) if y.ndim == 4 else y for y in outputs]


def written(graph, format_name, folder):
    kind, target = FORMATS[format_name], target_for(format_name, ExportOptions())
    card = Card("picodet", "ops", ("a",), graph.input.shape[1:], Nms())
    manifest = Manifest(
        *(
            format_name,
            "fp32",
            "",
            "",
            card,
            Input(kind.layout, kind.type, 1),
            False,
            SelfTest([], 0, 0),
        ),
        decoding=Bins(1, (1,) * len(graph.outputs), 8, False),
    )
    target.write(target.lowered(graph), manifest, path := folder / f"model{kind.suffix}")
    return path, manifest


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_op_gives_paddles_result(runtime, shape, tmp_path):
    graph, expected = case(shape)
    backend = importlib.import_module(f"ppcommon.runtime.backends.{runtime}")
    session = backend.open_session(*written(graph, RUNTIMES[runtime], tmp_path), 1, False)
    assert_close(session(noise(shape[:2])), expected)


def test_that_covers_every_kind_of_node():
    def kinds(base):
        return {kind for each in base.__subclasses__() for kind in kinds(each)} or {base}

    graph = case(SHAPES[0])[0]
    lowered = [target_for(name, ExportOptions()).lowered(graph) for name in ("ncnn", "onnx")]
    used = {type(node.op) for each in (graph, *lowered) for node in each.nodes}
    assert kinds(nodes.Op) - used == {nodes.Round}  # which int8's tests run


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("fused", [True, False])
def test_an_unknown_activation_is_named(format_name, fused, tmp_path):
    x = nodes.Input((3, 4, 4))()
    if fused:
        x = nodes.Conv(np.ones((8, 3, 1, 1), np.float32), np.zeros(8, np.float32))(x)
    with pytest.raises(UserError, match="lack the activation 'mish'"):
        written(Graph({"y": nodes.Activate(Activation("mish"))(x)}), format_name, tmp_path)


def test_an_op_that_a_format_lacks_is_named(tmp_path):
    graph = Graph({"y": nodes.Round(0.5)(nodes.Input((3, 4, 4))(), layer="neck.0")})
    with pytest.raises(UserError, match=r"ncnn exports lack the op Round, which neck\.0 uses"):
        written(graph, "ncnn", tmp_path)


@pytest.mark.parametrize("name", ["esnet", "v2", "tiny", "coordconv"])
def test_opencv_runs_our_onnx(name, tmp_path):
    graph = trace(model_of(name), SIZE)
    network = cv2.dnn.readNetFromONNX(written(graph, "onnx", tmp_path)[0])
    network.setInput(noise())
    assert_close([y[0] for y in network.forward(["boxes", "scores"])], outputs_of(graph), 1e-3)


def test_onnxruntime_has_nothing_to_warn_of(tmp_path, capfd):
    backend = importlib.import_module("ppcommon.runtime.backends.onnxruntime")
    backend.open_session(*written(trace(model_of("coordconv"), SIZE), "onnx", tmp_path), 1, False)
    assert not capfd.readouterr().err
