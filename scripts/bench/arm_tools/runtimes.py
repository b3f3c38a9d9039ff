"""One inference of a graph on its runtime, on a board.

The programs in guest/ work in a folder. They read `input`, the raw tensor, and write `output_0`,
`output_1`... with a line of type and shape for each in `outputs`. Segment 1 is a whole inference.
"""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from ppcommon.arrays import Array

from . import emulator, ncnn_param
from .boards import Board
from .cache import made_once
from .lite_build import lite_runner
from .onnx_profile import onnx_layers
from .toolchain import HERE, guest_python
from .trace import Trace
from .work import Layer, Work

_WHOLE = 1
# The files that decide a count.
_METHOD = [
    *(HERE / name for name in ("blocks.c", "emulator.py", "trace.py", "cycles.py", "symbols.py")),
    *(HERE / name for name in ("runtimes.py", "ncnn_param.py", "onnx_profile.py")),
    *sorted(HERE.glob("guest/run_*")),
]


@dataclass(frozen=True)
class Graph:
    path: Path
    format: str
    precision: str
    input: Array
    outputs: tuple[str, ...] = ()  # for ncnn; by default, every blob that nothing reads


@dataclass(frozen=True)
class Profile:
    total: Work
    layers: list[Layer]
    functions: dict[str, Work]


def infer(graph: Graph, board: Board, lite: Path | None) -> tuple[Profile, list[Array]]:
    """The work and the outputs. They are remembered by the content of all that they depend on."""
    program = lite_runner(lite) if graph.format == "lite" else guest_python()
    files = [graph.path, *([graph.path.with_suffix(".bin")] if graph.format == "ncnn" else [])]

    def count(kept: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            graph.input.tofile(folder / "input")
            trace, layers = RUNTIMES[graph.format](program, graph, board, folder)
            np.savez(kept / "outputs.npz", *_outputs(folder))
        segments = trace.segments()
        whole = [_WHOLE] if _WHOLE in segments else list(segments)  # Lite's layers are its whole
        total = sum((segments[number] for number in whole), Work())
        profile = Profile(total, layers, trace.functions(whole))
        (kept / "profile.json").write_bytes(msgspec.json.encode(profile))

    settings = [
        str(program),
        board,
        graph.precision,
        graph.outputs,
        graph.input.shape,
        graph.input.tobytes(),
    ]
    kept = made_once("counts", [*files, *_METHOD, *settings], count)
    profile = msgspec.json.decode((kept / "profile.json").read_bytes(), type=Profile)
    with np.load(kept / "outputs.npz") as outputs:
        return profile, list(outputs.values())


def _outputs(folder: Path) -> list[Array]:
    lines = map(str.split, (folder / "outputs").read_text().splitlines())
    return [
        np.fromfile(folder / f"output_{index}", kind).reshape([int(extent) for extent in shape])
        for index, (kind, *shape) in enumerate(lines)
    ]


def _lite(runner: Path, graph: Graph, board: Board, folder: Path) -> tuple[Trace, list[Layer]]:
    batch, _, height, width = graph.input.shape
    trace = emulator.run(board, [runner, graph.path, folder, batch, height, width]).trace
    segments = trace.segments()
    rows = (line.split("\t") for line in (folder / "layers").read_text().splitlines())
    return trace, [Layer(kind, name, segments[int(number)]) for number, kind, name in rows]


def _ncnn(python: Path, graph: Graph, board: Board, folder: Path) -> tuple[Trace, list[Layer]]:
    layers = [layer for layer in ncnn_param.read_layers(graph.path) if layer.type != "Input"]
    (folder / "blobs").write_text("\n".join(layer.outputs[0] for layer in layers))
    floats = "fp32" if graph.precision == "fp32" else "fp16"  # used only if the board has it
    outputs = graph.outputs or ncnn_param.output_names(layers)
    arguments = graph.path, folder, *graph.input.shape[2:], floats, *outputs
    trace = emulator.run(board, [python, "-sP", HERE / "guest/run_ncnn.py", *arguments]).trace
    segments = trace.segments()
    return trace, [
        Layer(kind, f"{layer.type} {layer.name}", segments[number])
        for number, (layer, kind) in enumerate(
            zip(layers, ncnn_param.kinds_of(layers), strict=True), _WHOLE + 1
        )
    ]


def _onnx(python: Path, graph: Graph, board: Board, folder: Path) -> tuple[Trace, list[Layer]]:
    arguments = graph.path, folder, graph.input.dtype, *graph.input.shape
    trace = emulator.run(board, [python, "-sP", HERE / "guest/run_onnx.py", *arguments]).trace
    events = json.loads((folder / "profile").read_text())
    return trace, onnx_layers(events, int((folder / "profile_start").read_text()), trace.segments())


RUNTIMES = {"lite": _lite, "ncnn": _ncnn, "onnx": _onnx}
