"""Loops over runs of floats, written so that LLVM vectorises them."""

from typing import Any

import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.simd import LANES, fma, load, place, splat, store


@serial
def share(total: int, part: int, parts: int) -> tuple[Any, Any]:
    """The range of `total` items that falls to one of `parts` workers."""
    return total * np.intp(part) // parts, total * (np.intp(part) + 1) // parts


@serial
def aligned(size: int) -> Array:
    """Uninitialised floats that start on a cache line. Numba's own may straddle two."""
    memory = np.empty(size + LANES, np.float32)
    start = -place(memory, 0) // 4 % LANES
    return memory[start : start + size]


@serial
def copy(source: Array, start: int, target: Array, to: int, count: int) -> None:
    if count < LANES:
        for i in range(count):
            target[np.uintp(to + i)] = source[np.uintp(start + i)]
        return
    for i in range(0, count, LANES):
        at = min(i, count - LANES)  # the last vector overlaps the one before it
        store(target, to + at, load(source, start + at), LANES)


@serial
def add(source: Array, start: int, factor: float, target: Array, to: int, count: int) -> None:
    """target[to:] += factor · source[start:]."""
    whole = count - count % LANES
    factors = splat(factor)
    for i in range(0, whole, LANES):
        store(target, to + i, fma(load(source, start + i), factors, load(target, to + i)), LANES)
    for i in range(whole, count):
        target[np.uintp(to + i)] += np.float32(factor) * source[np.uintp(start + i)]


@serial
def dot(a: Array, start: int, b: Array, other_start: int, count: int) -> Any:
    total = np.float32(0)
    for i in range(count):
        total += a[np.uintp(start + i)] * b[np.uintp(other_start + i)]
    return total


@serial
def fill(target: Array, to: int, count: int, value: float) -> None:
    for i in range(count):
        target[np.uintp(to + i)] = value


@serial
def aligned_zeros(rows: int, columns: int) -> Array:
    out = aligned(rows * columns)
    fill(out, 0, len(out), 0.0)
    return out.reshape(rows, columns)


@serial
def whole_vectors(channels: int) -> int:
    return -(-channels // LANES) * LANES


@serial
def transposed(matrix: Array) -> Array:
    rows, columns = matrix.shape
    out = aligned(matrix.size).reshape(columns, rows)
    for top in range(0, rows, LANES):
        for column in range(columns):
            for row in range(top, min(rows, top + LANES)):
                out[column, np.uintp(row)] = matrix[np.uintp(row), column]
    return out
