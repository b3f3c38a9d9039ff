"""Paddle Lite: `model.nb` for ARM, and a twin of the same program that runs on x86."""

import tempfile
from pathlib import Path

from ppcommon.export.formats import paddle
from ppcommon.graph.graph import Graph
from ppcommon.graph.passes.quantisation import in_floats
from ppcommon.runtime.backends.lite import twin_of
from ppcommon.runtime.backends.lite_process import LITE_VERSION, LiteProcess
from ppcommon.runtime.manifest import Manifest


def converter() -> str:
    return f"paddlelite {LITE_VERSION}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "model.pdmodel"
        files = (
            (graph, "arm", path, manifest.precision),
            # Lite's x86 int8 kernels leave out a fused hswish, so they cannot stand in for ARM's.
            (in_floats(graph), "x86", twin_of(path), "fp32"),
        )
        for version, target, file, precision in files:
            paddle.write_program(version, program)
            # A process each: the converter keeps state from one run to the next.
            with LiteProcess() as worker:
                worker.ask(
                    "convert",
                    program=str(program),
                    target=target,
                    precision=precision,
                    out=str(file),
                )
