"""What it means for one convolution to run in int8."""

from typing import NamedTuple

import numpy as np

from ppcommon.arrays import Array

LARGEST = 127


class Grid(NamedTuple):
    """256 values: (0…255 − zero) · step."""

    step: float
    zero: int

    @classmethod
    def between(cls, low: float, high: float, symmetric: bool) -> "Grid":
        low, high = min(float(low), 0.0), max(float(high), 1e-6)
        if symmetric:
            return cls(max(high, -low) / LARGEST, 128)
        return cls((high - low) / 255, round(-255 * low / (high - low)))

    def rounded(self, values: Array) -> Array:
        return np.rint(values / self.step).clip(-self.zero, 255 - self.zero) * np.float32(self.step)


class Int8(NamedTuple):
    input: Grid
    output: Grid | None  # before the activation; None if the runtime gives floats
    handed_on: Grid | None = None  # after it, if the one reader takes integers as they are


def integer_weights(weight: Array, unsigned_input: bool = False) -> tuple[Array, Array]:
    """int8 weights, and the step of each output channel.

    x86 without VNNI adds two products in 16 bits, except in a depthwise layer. With inputs up to
    255, no two weights of a channel may then add up to more than 128.
    """
    largest = np.abs(weight).max(axis=(1, 2, 3))
    if unsigned_input and weight.shape[1] > 1:
        ordered = np.sort(weight.reshape(len(weight), -1), axis=1)
        largest = np.max(
            [largest, ordered[:, -2:].sum(axis=1), -ordered[:, :2].sum(axis=1)], axis=0
        )
    # A floor for dead channels, whose bias must still fit 32 bits.
    steps = (np.maximum(largest, max(1e-3 * largest.max(), 1e-8)) / LARGEST).astype(np.float32)
    return np.rint(weight / steps[:, None, None, None]).astype(np.int8), steps
