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
def padded_band(image: Array, top: int, rows: int, pad: int, columns: int, band: Array) -> None:
    """Copy rows of image [H, W, C] to `band` as [rows, columns, whole_vectors(C)].

    Each row starts with `pad` zero pixels, and whatever lies outside the image is zero, so that
    kernels need no tests at the borders.
    """
    height, width, channels = image.shape
    depth = whole_vectors(channels)
    source = image.reshape(-1)
    count = min(width, columns - pad)
    for row in range(rows):
        y, line = top + row, row * columns * depth
        if not 0 <= y < height:
            fill(band, line, columns * depth, 0.0)
            continue
        start, to = y * width * channels, line + pad * depth
        fill(band, line, pad * depth, 0.0)
        fill(band, to + count * depth, (columns - pad - count) * depth, 0.0)
        # Spare lanes take a neighbour's numbers, as no result is read from them.
        quick = min(count, (len(source) - start - depth) // channels + 1)
        for x in range(quick):
            for c in range(0, depth, LANES):
                store(band, to + x * depth + c, load(source, start + x * channels + c), LANES)
        for x in range(max(quick, 0), count):
            fill(band, to + x * depth, depth, 0.0)
            copy(source, start + x * channels, band, to + x * depth, channels)
