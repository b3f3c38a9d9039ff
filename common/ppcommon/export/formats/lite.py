"""Paddle Lite: `model.nb` for ARM, and a twin of the same program that runs on x86."""

import tempfile
from pathlib import Path

from ppcommon.export.formats import paddle
from ppcommon.export.graph import Graph
from ppcommon.runtime.backends.lite import twin_of
from ppcommon.runtime.backends.lite_process import LITE_VERSION, LiteProcess
from ppcommon.runtime.manifest import Manifest

PRECISIONS = ("fp32", "fp16")
ANY_BATCH = HAS_NMS = True


def converter() -> str:
    return f"paddlelite {LITE_VERSION}"


def write(graph: Graph, manifest: Manifest, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "model.pdmodel"
        paddle.write(graph, manifest, program)
        for target, file, precision in (
            ("arm", path, manifest.precision),
            ("x86", twin_of(path), "fp32"),
        ):
            # A process each: the converter keeps state from one run to the next.
            with LiteProcess() as worker:
                worker.ask(
                    "convert",
                    program=str(program),
                    target=target,
                    precision=precision,
                    out=str(file),
                )
