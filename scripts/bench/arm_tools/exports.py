"""Counting an export on a board, and judging its self-test there."""

from pathlib import Path

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError, suggestion
from ppcommon.runtime.exports import ExportedNetwork, find_export, read_manifest
from ppcommon.runtime.manifest import Manifest
from ppcommon.runtime.self_test import pattern

from .boards import BOARDS
from .runtimes import RUNTIMES, Graph, infer
from .work import Count


def count_export(export: Path | str, board: str, lite: Path | None = None) -> Count:
    """`export` is its main file or its folder. `fault` is None if it passes its self-test."""
    path, manifest = open_manifest(Path(export))
    if board not in BOARDS:
        raise UserError(f"There is no board '{board}'. {suggestion(board, BOARDS)}")
    if not runs_on(manifest, board):
        raise UserError(f"{path} is fp16, which {board} lacks.")
    graph = Graph(
        path, manifest.format, manifest.precision, self_test_input(manifest), manifest.outputs
    )
    profile, outputs = infer(graph, BOARDS[board], lite)
    return Count(
        *(str(export), manifest.format, manifest.precision, board),
        *(profile.total, profile.layers, profile.functions, self_test_fault(manifest, outputs)),
    )


def open_manifest(export: Path) -> tuple[Path, Manifest]:
    path = find_export(export)
    if path is None:
        raise UserError(f"{export} is not an export.")
    manifest = read_manifest(path)
    if manifest.format not in RUNTIMES or manifest.target == "armv7":
        raise UserError(
            f"{path} cannot be counted: the boards run {', '.join(RUNTIMES)}, on armv8."
        )
    return path, manifest


def runs_on(manifest: Manifest, board: str) -> bool:
    return manifest.precision != "fp16" or BOARDS[board].has_fp16


def self_test_input(manifest: Manifest) -> Array:
    pixels = np.stack([pattern(manifest.card.size)] * (manifest.input.batch or 1))
    if manifest.input.layout == "NCHW":
        pixels = pixels.transpose(0, 3, 1, 2)
    return np.ascontiguousarray(pixels, manifest.input.type)


def self_test_fault(manifest: Manifest, outputs: list[Array]) -> str | None:
    """The product reads and judges the board's outputs as it would a runtime's on this machine."""
    if any(np.isnan(output).any() for output in outputs):
        return "its outputs hold NaN"
    return ExportedNetwork(manifest, "emulated", lambda _: outputs).self_test()
