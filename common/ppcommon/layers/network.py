"""A Paddle model as the runtime's `Network`."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import numba
import paddle

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.layers.model import Model
from ppcommon.ops.cpu import jit
from ppcommon.runtime.gpu import NO_GPU_AFTER_FORK

_ONE_AT_A_TIME = threading.Lock()


def _turn() -> AbstractContextManager[object]:
    """Without OpenMP, as on macOS, Numba's pool ends the process if two threads use it at once."""
    return _ONE_AT_A_TIME if numba.threading_layer() == "workqueue" else nullcontext()


@dataclass(frozen=True)
class PaddleNetwork:
    model: Model
    threads: int
    _process: int = field(default_factory=os.getpid, init=False)

    def __call__(self, pixels: Array, floor: float = 0.0) -> tuple[Array, Array]:
        place = next(self.model.named_parameters())[1].place
        if place.is_gpu_place() and os.getpid() != self._process:
            raise UserError(NO_GPU_AFTER_FORK)
        with paddle.no_grad(), jit.threads(self.threads), _turn():
            boxes, scores = self.model.decode(
                self.model.at_once(paddle.to_tensor(pixels, place=place))
            )
        return boxes.numpy(), scores.numpy()
