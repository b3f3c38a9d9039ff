"""Paddle Lite: `model.nb` for ARM, and a twin of the same program that runs on x86."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ppcommon.export.formats import paddle
from ppcommon.export.graph import Graph, in_order, make_node
from ppcommon.export.int8.scheme import integer_weights
from ppcommon.runtime.backends.lite import twin_of
from ppcommon.runtime.backends.lite_process import LITE_VERSION, LiteProcess
from ppcommon.runtime.manifest import Manifest

PRECISIONS = ("fp32", "fp16", "int8")
ANY_BATCH = HAS_NMS = True


def converter() -> str:
    return f"paddlelite {LITE_VERSION}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "model.pdmodel"
        files = (
            (graph, "arm", path, manifest.precision),
            (_in_floats(graph), "x86", twin_of(path), "fp32"),
        )
        for version, target, file, precision in files:
            paddle.write(version, manifest, program)
            # A process each: the converter keeps state from one run to the next.
            with LiteProcess() as worker:
                worker.ask(
                    "convert",
                    program=str(program),
                    target=target,
                    precision=precision,
                    out=str(file),
                )


def _in_floats(graph: Graph) -> Graph:
    """The same rounding of inputs and weights, computed in float.

    Lite's x86 int8 kernels leave out a fused hswish, so they cannot stand in for ARM's.
    """
    twin = graph.copy()
    for node in twin.nodes:
        if scheme := node.attributes.pop("int8", None):
            integers, steps = integer_weights(node["weight"])
            node.inputs = [make_node("round", node.inputs, step=scheme.input.step)]
            node.attributes["weight"] = integers * (steps * scheme.input.step)[:, None, None, None]
    return replace(twin, nodes=in_order(twin.outputs))
