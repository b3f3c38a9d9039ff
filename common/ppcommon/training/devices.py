"""Where a run computes: one CPU or GPU, or one of those that paddle.distributed.launch started."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import msgspec
import numpy as np
import paddle
import paddle.distributed as dist

from ppcommon.errors import UserError
from ppcommon.interruptions import end_at_once_when_told
from ppcommon.ops.cpu import jit
from ppcommon.paddle_builds import why_no_gpu

T = TypeVar("T")


@dataclass(frozen=True)
class Devices:
    gpu: bool
    rank: int = 0
    count: int = 1

    @property
    def writes(self) -> bool:
        """One process writes the files and the log."""
        return self.rank == 0

    @property
    def on_this_machine(self) -> int:
        return int(os.environ.get("PADDLE_LOCAL_SIZE", 1))

    def gather(self, value: Any) -> list[Any]:
        """Every process's `value`, in rank order. It travels as JSON, never as a pickle."""
        if self.count == 1:
            return [value]
        data = np.frombuffer(json.dumps(value).encode(), np.uint8)
        lengths = [int(length[0]) for length in _all_gather(np.array([len(data)], np.int64))]
        words = np.pad(data, (0, (max(lengths) + 3) // 4 * 4 - len(data))).view(np.int32)
        parts = zip(_all_gather(words), lengths, strict=True)
        return [json.loads(part.tobytes()[:length]) for part, length in parts]

    def from_writer(self, work: Callable[[], T], kind: type[T]) -> T:
        """What `work` gives in the writing process, which alone runs it."""
        value = msgspec.to_builtins(work()) if self.writes else None
        return msgspec.convert(self.gather(value)[0], kind)


def _all_gather(array: Any) -> list[Any]:
    parts: list[paddle.Tensor] = []
    dist.all_gather(parts, paddle.to_tensor(array))
    return [part.numpy() for part in parts]


def select_device(device: str | None) -> bool:
    """Make it Paddle's default, and say whether it is a GPU. None takes a GPU if there is one."""
    has_gpu = paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0
    if device == "gpu" and not has_gpu:
        raise UserError(f"Paddle sees no GPU. {why_no_gpu()} Or use --device cpu.")
    gpu = has_gpu and device != "cpu"
    paddle.set_device("gpu" if gpu else "cpu")  # "gpu" is the one that the launcher chose
    return gpu


@contextmanager
def exact_float32() -> Iterator[None]:
    """Turns TF32 off. It rounds a GPU's products to ten bits, more than verification allows."""
    if not paddle.is_compiled_with_cuda():
        yield
        return
    core = paddle.base.core
    cudnn, cublas = core.get_cudnn_switch(), core.get_cublas_switch()
    core.set_cudnn_switch(False)
    core.set_cublas_switch(False)
    try:
        yield
    finally:
        core.set_cudnn_switch(cudnn)
        core.set_cublas_switch(cublas)


def join_devices(device: str | None) -> Devices:
    gpu = select_device(device)
    end_at_once_when_told()
    if dist.get_world_size() > 1 and not dist.is_initialized():
        dist.init_parallel_env()
    return Devices(gpu, dist.get_rank(), dist.get_world_size())


@contextmanager
def compute_threads(count: int) -> Iterator[None]:
    """Kernels get `count` threads. OpenCV gets none of its own: it runs on the loader's."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with jit.threads(count):
            yield
    finally:
        cv2.setNumThreads(before)
