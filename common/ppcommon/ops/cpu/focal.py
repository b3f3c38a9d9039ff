"""The dense part of the focal losses, on NumPy's vectorised exp and log."""

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.tape import Pullback

_LARGE = 30.0  # softplus is the identity beyond this
_ONE, _TWO = np.float32(1), np.float32(2)


def background(rows: Tensor, classes: int) -> Tensor:
    def run(rows: Array) -> tuple[Array, Pullback]:
        shape = rows.shape
        out, slopes = empty(*shape[:2]), empty(*shape[:2], classes)
        for start, stop in _cache_sized(len(rows) * shape[1], classes):
            logits = rows.reshape(-1, shape[2])[start:stop]
            odds = np.exp(np.clip(logits[:, :classes], -_LARGE, _LARGE))
            targets = out.reshape(-1)[start:stop], slopes.reshape(-1, classes)[start:stop]
            _terms(logits, odds, np.log(odds + 1), *targets)

        def pullback(dy: Array) -> list[Array]:
            drows = np.zeros(shape, np.float32)
            np.multiply(slopes, dy[:, :, None], out=drows[:, :, :classes])
            return [drows]

        return out, pullback

    return apply(run, rows)


def _cache_sized(count: int, width: int) -> list[tuple[int, int]]:
    step = max(1, 2**15 // width)
    return [(start, start + step) for start in range(0, count, step)]


@serial
def _terms(logits: Array, odds: Array, softplus: Array, out: Array, slopes: Array) -> None:
    large = np.float32(_LARGE)
    for row in range(len(odds)):
        total = np.float32(0)
        for c in range(odds.shape[1]):
            p = odds[row, c] / (_ONE + odds[row, c])
            entropy = logits[row, c] if logits[row, c] > large else softplus[row, c]
            total += p * p * entropy
            slopes[row, c] = p * p * (p + _TWO * (_ONE - p) * entropy)
        out[row] = total
