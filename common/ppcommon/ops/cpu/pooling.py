"""Ops that change a map's height and width."""

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu import spans
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import parallel, serial
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.recomputing import recall, with_recipe
from ppcommon.ops.cpu.simd import LANES, if_greater, load, splat, store
from ppcommon.ops.cpu.tape import Pullback


def max_pool(x: Tensor, kernel: int, stride: int) -> Tensor:
    def run(x: Array) -> tuple[Array, Pullback]:
        shape = count, height, width, channels = x.shape
        out = empty(count, -(-height // stride), -(-width // stride), channels)
        winners = empty(*out.shape)
        _max_pool(x, kernel, stride, out, winners)
        return out, lambda dy: [_route(dy, winners, empty(*shape))]

    return apply(run, x)


def upsample(x: Tensor) -> Tensor:
    def run(x: Array) -> tuple[Array, Pullback]:
        shape = x.shape
        return _doubled(x), lambda dy: [_shrink(dy, 1.0, empty(*shape))]

    saved = recall(x)
    return with_recipe(apply(run, x), lambda: _doubled(saved()))


def _doubled(x: Array) -> Array:
    count, height, width, channels = x.shape
    return _grow(x, 1.0, empty(count, 2 * height, 2 * width, channels))


def halve(x: Tensor) -> Tensor:
    if x.shape[1] % 2 or x.shape[2] % 2:
        raise ValueError(f"cannot halve a map of shape {x.shape}")

    def run(x: Array) -> tuple[Array, Pullback]:
        shape = count, height, width, channels = x.shape
        out = _shrink(x, 0.25, empty(count, height // 2, width // 2, channels))
        return out, lambda dy: [_grow(dy, 0.25, empty(*shape))]

    return apply(run, x)


@parallel
def _max_pool(x: Array, kernel: int, stride: int, out: Array, winners: Array) -> None:
    height = out.shape[1]
    for line in prange(len(x) * height):
        image, row = divmod(np.intp(line), height)
        _max_pool_row(x[image], kernel, stride, row, out[image, row], winners[image, row])


@serial
def _max_pool_row(x: Array, kernel: int, stride: int, row: int, out: Array, winners: Array) -> None:
    """`winners` gets each maximum's pixel number, which a float32 holds exactly."""
    height, width, channels = x.shape
    top = max(0, row * stride - kernel // 2)
    bottom = min(height, row * stride + kernel // 2 + 1)
    # A copy with room to spare, so that the last channels can be read as a whole vector.
    band = np.empty((bottom - top) * width * channels + LANES, np.float32)
    spans.copy(x.reshape(-1), top * width * channels, band, 0, len(band) - LANES)
    for column in range(len(out)):
        left = max(0, column * stride - kernel // 2)
        right = min(width, column * stride + kernel // 2 + 1)
        for c in range(0, channels, LANES):
            best, winner = load(band, left * channels + c), splat(top * width + left)
            for y in range(top, bottom):
                for i in range(left, right):
                    value = load(band, ((y - top) * width + i) * channels + c)
                    winner = if_greater(value, best, splat(y * width + i), winner)
                    best = if_greater(value, best, value, best)
            # Lanes that spill into the next pixel are written again in its turn.
            to = column * channels + c
            store(out, to, best, out.size - to)
            store(winners, to, winner, out.size - to)


@parallel
def _route(dy: Array, winners: Array, dx: Array) -> Array:
    for image in prange(len(dy)):
        _route_image(dy[image], winners[image], dx[image])
    return dx


@serial
def _route_image(dy: Array, winners: Array, dx: Array) -> None:
    height, width, channels = dy.shape
    target = dx.reshape(-1)
    spans.fill(target, 0, len(target), 0.0)
    for y in range(height):
        for x in range(width):
            for c in range(channels):
                target[np.uintp(np.int32(winners[y, x, c]) * channels + c)] += dy[y, x, c]


@parallel
def _grow(small: Array, factor: float, large: Array) -> Array:
    """Each pixel of `small`, times `factor`, written to four of `large`."""
    _, height, width, channels = large.shape
    source, target = small.reshape(-1), large.reshape(-1)
    for line in prange(len(large) * height):
        row = np.intp(line)
        spans.fill(target, row * width * channels, width * channels, 0.0)
        for x in range(width):
            start = (row // 2 * (width // 2) + x // 2) * channels
            spans.add(source, start, factor, target, (row * width + x) * channels, channels)
    return large


@parallel
def _shrink(large: Array, factor: float, small: Array) -> Array:
    """Each 2×2 block of `large`, summed and times `factor`, written to `small`."""
    _, height, width, channels = small.shape
    source, target = large.reshape(-1), small.reshape(-1)
    for line in prange(len(small) * height):
        row = np.intp(line)
        spans.fill(target, row * width * channels, width * channels, 0.0)
        for i in range(4 * width):
            to = (row * width + i % (2 * width) // 2) * channels
            spans.add(source, (row * 4 * width + i) * channels, factor, target, to, channels)
    return small
