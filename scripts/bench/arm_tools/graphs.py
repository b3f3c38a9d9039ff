"""Graphs made of nodes alone, and running one on a board with no model behind it."""

import tempfile
from pathlib import Path

import numpy as np

from ppcommon.arrays import Array
from ppcommon.config import Nms
from ppcommon.export.targets import Target
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Conv, Value
from ppcommon.ops.activation import LINEAR, RELU, Activation
from ppcommon.runtime.card import Card
from ppcommon.runtime.manifest import Input, Manifest
from ppcommon.runtime.self_test import SelfTest

from . import runtimes
from .boards import BOARDS


def centred_image(height: int, width: int) -> Value:
    return nodes.Normalise(np.full(3, 1 / 64), np.full(3, -2.0))(nodes.Input((3, height, width))())


def conv(x: Value, outputs: int | None, kernel: int, stride: int, activation: Activation) -> Value:
    """Depthwise if there are no `outputs`."""
    shape = (outputs or x.shape[0], x.shape[0] if outputs else 1, kernel, kernel)
    random = np.random.default_rng(shape)
    weight = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
    bias = random.normal(size=shape[0]).astype(np.float32)
    return Conv(weight, bias, stride, activation, depthwise=not outputs)(x)


def excited(x: Value, hidden: int) -> Value:
    squeezed = conv(conv(nodes.Mean()(x), hidden, 1, 1, RELU), x.shape[0], 1, 1, LINEAR)
    return nodes.MULTIPLY(x, nodes.HardSigmoid(0.2)(squeezed))


def noise_for(graph: Graph) -> Array:
    return np.random.default_rng(0).integers(0, 256, (1, *graph.input.shape[1:], 3), np.uint8)


def on_board(
    graph: Graph, target: Target, board: str, lite: Path | None
) -> tuple[runtimes.Profile, list[Array]]:
    """The work and the outputs of a graph that `target` has lowered, on `noise_for` it."""
    pixels = noise_for(graph)
    card = Card("picodet", "ops", ("a",), pixels.shape[1:3], Nms())
    taking = Input("NCHW", "float32", 1), False, SelfTest([], 0, 0)
    manifest = Manifest(target.format, target.precision, "", "", card, *taking)
    planar = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.nb" if target.format == "lite" else "model.param")
        target.write(graph, manifest, path)
        written = runtimes.Graph(path, target.format, target.precision, planar, (*graph.outputs,))
        return runtimes.infer(written, BOARDS[board], lite)
