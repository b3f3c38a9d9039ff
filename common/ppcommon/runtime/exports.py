"""Opening an exported model: its manifest, and the fastest runtime that passes the self-test."""

import contextlib
import hashlib
import importlib
import importlib.util
import os
import platform
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import CannotWrite, UserError, require, suggestion
from ppcommon.files import atomic_in_cache, cache_folder
from ppcommon.lfs import refuse_lfs_pointer
from ppcommon.progress import log
from ppcommon.runtime.backends import Session
from ppcommon.runtime.decoding import decode
from ppcommon.runtime.forks import PerProcess
from ppcommon.runtime.gpu import NO_GPU_AFTER_FORK, keep_float32_exact
from ppcommon.runtime.manifest import File, Manifest, parse_manifest
from ppcommon.runtime.self_test import pattern
from ppcommon.text import read_text


class Format(NamedTuple):
    suffix: str
    runtimes: dict[str, tuple[str, str]]  # module in `backends` → the package and extra it needs
    layout: str = "NCHW"
    type: str = "float32"


FORMATS = {
    "onnx": Format(
        ".onnx",
        {"onnxruntime": ("onnxruntime", "export"), "openvino": ("openvino", "openvino")},
        "NHWC",
        "uint8",
    ),
    "ncnn": Format(".param", {"ncnn": ("ncnn", "export")}),
    "paddle": Format(".pdmodel", {"paddle": ("paddle", "cpu")}),
    "lite": Format(".nb", {"lite": ("uv", "export")}),
}


@dataclass(frozen=True)
class ExportedNetwork:
    """An export on one runtime, as the pipeline's `Network`."""

    manifest: Manifest
    runtime: str
    session: Session

    def __call__(self, pixels: Array, floor: float = 0.0) -> tuple[Array, Array]:
        batch = self.manifest.input.batch or len(pixels)
        parts = [
            self._run(pixels[start : start + batch], batch)
            for start in range(0, len(pixels), batch)
        ]
        if self.manifest.nms_inside:
            return self._as_priors(
                [rows for part in parts for rows in _by_picture(part, batch)][: len(pixels)]
            )
        outputs = (
            parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))
        )
        decoding = self.manifest.decoding
        boxes, scores = decode(decoding, outputs, floor) if decoding else outputs
        return boxes[: len(pixels)], scores[: len(pixels)]

    def _run(self, pixels: Array, batch: int) -> list[Array]:
        return self.session(
            pixels if len(pixels) == batch else np.resize(pixels, (batch, *pixels.shape[1:]))
        )

    def _as_priors(self, pictures: list[Array]) -> tuple[Array, Array]:
        """Each detection as a prior that scores in its own class alone."""
        shape = len(pictures), max(map(len, pictures))
        boxes = np.zeros((*shape, 4), np.float32)
        scores = np.zeros((*shape, len(self.manifest.card.classes)), np.float32)
        for index, rows in enumerate(pictures):
            boxes[index, : len(rows)] = rows[:, 2:]
            scores[index, np.arange(len(rows)), rows[:, 0].astype(int)] = rows[:, 1]
        return boxes, scores

    def self_test(self) -> str | None:
        boxes, scores = self(pattern(self.manifest.card.size)[None])
        return self.manifest.self_test.fault(boxes[0], scores[0], self.manifest.nms_inside)


def _by_picture(outputs: list[Array], batch: int) -> list[Array]:
    """ONNX numbers each row with its picture; Paddle counts the rows of each."""
    if len(outputs) == 1:
        return [outputs[0][outputs[0][:, 0] == index, 1:] for index in range(batch)]
    rows, ends = outputs[0], np.cumsum(outputs[1])
    return np.split(rows.reshape(-1, 6)[: ends[-1]] if ends[-1] else np.zeros((0, 6)), ends[:-1])


def find_export(path: Path) -> Path | None:
    """The main file of the export at `path`, a file or a folder."""
    for kind in FORMATS.values():
        if path.is_dir() and (path / f"model{kind.suffix}").is_file():
            return path / f"model{kind.suffix}"
        if path.suffix == kind.suffix and path.is_file():
            return path
    return None


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def read_manifest(path: Path) -> Manifest:
    """The manifest, once it is sure to belong to these files: native runtimes crash on others."""
    beside = manifest_path(path)
    refuse_lfs_pointer(path)
    refuse_lfs_pointer(beside)
    if beside.is_file():
        manifest = parse_manifest(read_text(beside, 2**26), beside)
    elif path.suffix == FORMATS["onnx"].suffix:
        manifest = parse_manifest(_backend("onnxruntime").embedded_manifest(path), path)
    else:
        raise UserError(
            f"{beside} is missing. Only models written by `export` can be run, with all their files."
        )
    kind, stated = (
        FORMATS.get(manifest.format),
        (path.suffix, manifest.input.layout, manifest.input.type),
    )
    if kind is None or (kind.suffix, kind.layout, kind.type) != stated:
        raise UserError(
            f"{path}'s manifest describes a {manifest.format} export that takes {manifest.input.type} "
            f"{manifest.input.layout}, which is not how such a file is run."
        )
    for suffixes, expected in manifest.files.items():
        file = path.with_name(path.stem + suffixes)
        refuse_lfs_pointer(file)
        if not file.is_file() or File.of(file) != expected:
            raise UserError(
                f"{file} is missing, or is not the {manifest.precision} file for {manifest.target} that "
                f"{manifest.converter} wrote with {beside.name}. Copy all of the export's files, or export again."
            )
    return manifest


def open_export(
    path: Path, threads: int | None, gpu: bool = False, runtime: str | None = None
) -> ExportedNetwork:
    """Without `threads`, each runtime makes its own choice."""
    manifest = read_manifest(path)
    if gpu:
        keep_float32_exact()
    if manifest.precision == "int8":  # runtimes round differently, and AP was measured on this one
        runtime = runtime or next(iter(FORMATS[manifest.format].runtimes))
    names = _candidates(manifest.format, gpu, runtime)
    key = f"{manifest.files or manifest.self_test} {names} {threads} {platform.node()}"
    memory = cache_folder() / "fastest" / hashlib.sha256(key.encode()).hexdigest()[:24]
    known = (
        memory.read_text(encoding="utf-8")
        if len(names) > 1 and os.access(memory, os.R_OK)
        else None
    )
    passed, faults = [], []
    for name in sorted(names, key=lambda name: name != known):
        try:
            opener = partial(_open_session, name, path.absolute(), manifest, gpu, os.getpid())
            network = ExportedNetwork(manifest, name, PerProcess(opener, threads))
            fault = network.self_test()
        except CannotWrite:  # no fault of the export
            raise
        except UserError as error:
            fault = str(error)
        if fault:
            faults.append(f"{name}: {fault}")
        elif name == known or len(names) == 1:
            return network
        else:
            passed.append(network)
    if not passed:
        raise UserError(f"{path} failed its self-test. {'; '.join(faults)}")
    for fault in faults:
        log.warning("Passing over %s", fault.splitlines()[0])
    fastest = _fastest(passed)
    with (
        contextlib.suppress(OSError),
        atomic_in_cache(memory) as scratch,
    ):  # a device's home may be read-only
        scratch.write_text(fastest.runtime, encoding="utf-8")
    return fastest


def _open_session(
    runtime: str, path: Path, manifest: Manifest, gpu: bool, loader: int, threads: int | None
) -> Session:
    """`loader` is the process that read the manifest."""
    if os.getpid() != loader:
        if gpu:
            raise UserError(NO_GPU_AFTER_FORK)
        if read_manifest(path) != manifest:
            raise UserError(f"{path} has been replaced since it was loaded. Load it again.")
    return _backend(runtime).open_session(path, manifest, threads, gpu)


def _candidates(format_name: str, gpu: bool, runtime: str | None) -> list[str]:
    runtimes = FORMATS[format_name].runtimes
    if runtime is not None and runtime not in runtimes:
        raise UserError(
            f"'{runtime}' does not run {format_name} exports. {suggestion(runtime, runtimes)}"
        )
    names = [runtime] if runtime else list(runtimes)
    if gpu:
        names = [name for name in names if name in ("onnxruntime", "paddle")]
        if not names:
            raise UserError(
                "A GPU runs checkpoints, Paddle exports, and ONNX exports on onnxruntime."
            )
    installed = [name for name in names if importlib.util.find_spec(runtimes[name][0])]
    if not installed:
        require(*runtimes[names[0]][::-1])
    return installed


def _backend(name: str) -> ModuleType:
    return importlib.import_module(f"ppcommon.runtime.backends.{name}")


def _fastest(networks: list[ExportedNetwork]) -> ExportedNetwork:
    """They take turns, since a machine's speed drifts."""
    turns: list[list[float]] = []
    while len(turns) < 4 and np.sum(turns) < 1:
        turns.append([seconds_of(network, 3) for network in networks])
    times = np.min(turns, axis=0)
    times[0] *= 0.95  # the first starts soonest, so another has to be clearly faster
    return networks[times.argmin()]


def seconds_of(network: ExportedNetwork, runs: int = 8) -> float:
    pixels = pattern(network.manifest.card.size)[None]
    times: list[float] = []
    while len(times) < runs and sum(times) < 0.5:
        began = time.perf_counter()
        network(pixels)
        times.append(time.perf_counter() - began)
    return min(times)
