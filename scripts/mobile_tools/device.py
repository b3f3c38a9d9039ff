"""The library in a process of its own: driver.cpp or Driver.java.

A request is a line of three sizes and a command, and then three buffers. A driver on piped.cpp
answers `run` first, with the network's input, and is sent the outputs.
"""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import picodet
import ppyolo
from ppcommon.api.detector import Detector
from ppcommon.arrays import Array
from ppcommon.runtime.exports import manifest_path, open_export, read_manifest
from scripts.mobile_tools.frames import Frame

# RGB floats [H, W, 3] → one picture's outputs: tables, or maps [C, H, W]
Network = Callable[[Array], Sequence[Array]]


class Refusal(Exception):
    """The library's Error. If the process dies instead, that is a RuntimeError."""


class Model(NamedTuple):
    manifest: bytes
    graph: bytes
    weights: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "Model":
        weights = path.with_suffix(".bin").read_bytes() if path.suffix == ".param" else b""
        return cls(manifest_path(path).read_bytes(), path.read_bytes(), weights)


class Found(NamedTuple):
    boxes: Array
    scores: Array
    class_ids: Array
    labels: list[str]
    allocations: int  # during the call


def network_of(export: Path) -> Network:
    """An export without NMS, on its runtime's Python package."""
    session = open_export(export, threads=1).session
    return lambda pixels: [output[0] for output in session(pixels.astype(np.uint8)[None])]


def python_detector(export: Path) -> Detector:
    family = ppyolo if read_manifest(export).card.family == "ppyolo" else picodet
    return family.load(export, threads=1)


class Device:
    def __init__(self, command: Sequence[object], **environment: str) -> None:
        self._process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._network: Network | None = None
        self.last_input: Array | None = None  # what the network was given

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        if self._process.returncode:  # a sanitiser reports leaks only now
            raise RuntimeError(f"The driver ended with status {self._process.returncode}.")

    def open(
        self,
        model: Model,
        network: Network | None = None,
        threads: int = 1,
        big_cores: bool = False,
    ) -> Found:
        self._network, self.last_input = network, None
        return self.ask(model, "open", threads, int(big_cores))

    def detect(
        self, frame: Frame, threshold: float | None = None, rotation: int = 0, mirror: bool = False
    ) -> Found:
        shape = frame.layout, frame.width, frame.height
        strides = frame.row_stride, frame.uv_row_stride, frame.uv_pixel_stride
        options = rotation, int(mirror), int(frame.video_range), threshold
        return self.ask(frame.buffers, "detect", *shape, *strides, *options)

    def ask(self, buffers: Sequence[bytes], *words: object) -> Found:
        buffers = [*buffers, b"", b"", b""][:3]
        self._send(" ".join(map(str, [*map(len, buffers), *words])).encode() + b"\n", *buffers)
        while True:
            match self._replies.readline().decode().split():
                case ["run", height, width]:
                    self._run_network(int(height), int(width))
                case ["error", size]:
                    raise Refusal(self._replies.read(int(size)).decode(errors="replace"))
                case ["ok", allocations, count]:
                    return self._read_detections(int(count), int(allocations))
                case other:
                    self._process.kill()
                    raise RuntimeError(f"The driver died ({self._process.wait()}): {other}")

    def _send(self, *parts: bytes) -> None:
        self._requests.writelines(parts)
        self._requests.flush()

    def _run_network(self, height: int, width: int) -> None:
        assert self._network, "a piped driver needs a network"
        planes = np.frombuffer(self._replies.read(12 * height * width), np.float32)
        self.last_input = planes.reshape(3, height, width).transpose(1, 2, 0)
        outputs = self._network(self.last_input)
        self._send(np.int32(len(outputs)).tobytes())
        for output in outputs:
            shape = np.array((1, *output.shape)[-3:], np.int32)
            self._send(shape.tobytes(), output.astype(np.float32).tobytes())

    def _read_detections(self, count: int, allocations: int) -> Found:
        rows = [self._replies.readline()[:-1].split(b" ", 6) for _ in range(count)]
        numbers = np.array([list(map(float, row[:6])) for row in rows], np.float32).reshape(-1, 6)
        labels = [row[6].decode() for row in rows]
        return Found(numbers[:, :4], numbers[:, 4], numbers[:, 5].astype(int), labels, allocations)
