"""Rounding to a learned step, in one pass each way."""

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.tape import Pullback


def rounded(x: Tensor, step: Tensor, lowest: int, highest: int) -> Tensor:
    def run(x: Array, step: Array) -> tuple[Array, Pullback]:
        grid = step[0], np.float32(lowest), np.float32(highest)
        y = empty(*x.shape)
        _round(x.reshape(-1), *grid, y.reshape(-1))

        def pullback(dy: Array) -> list[Array]:
            dx = empty(*x.shape)
            dstep = _gradients(x.reshape(-1), dy.reshape(-1), *grid, dx.reshape(-1))
            return [dx, np.array([dstep], np.float32)]

        return y, pullback

    return apply(run, x, step)


@serial
def _round(x: Array, step: float, lowest: float, highest: float, y: Array) -> None:
    for i in range(len(x)):
        y[i] = min(max(np.rint(x[i] / step), lowest), highest) * step


@serial
def _gradients(x: Array, dy: Array, step: float, lowest: float, highest: float, dx: Array) -> float:
    """Fills `dx`, and gives the step's."""
    total = zero = np.float32(0)
    for i in range(len(x)):
        steps = x[i] / step
        inside = (lowest <= steps) & (steps <= highest)
        dx[i] = dy[i] if inside else zero
        total += dy[i] * (min(max(np.rint(steps), lowest), highest) - (steps if inside else zero))
    return float(total)
