"""Depthwise convolution, vectorised over channels."""

import numpy as np
from numba import prange

from ppcommon.arrays import Array
from ppcommon.ops.cpu import epilogue
from ppcommon.ops.cpu.jit import parallel, serial, thread_count
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.per_channel import Gate
from ppcommon.ops.cpu.simd import FLOAT, LANES, place
from ppcommon.ops.cpu.spans import aligned, aligned_zeros, share, whole_vectors
from ppcommon.ops.cpu.stencil import PIXELS, Row, Stencil, convolve, pull_back


def forward(x: Array, weight: Array, stride: int, constants: Array, gate: Gate) -> Array:
    count, height, width, channels = x.shape
    out = empty(count, -(-height // stride), -(-width // stride), channels)
    _forward(x, weight, stride, constants, gate, out, thread_count())
    return out


def backward(
    x: Array,
    weight: Array,
    stride: int,
    constants: Array,
    gate: Gate,
    y: Array,
    dy: Array,
    want_dx: bool,
) -> tuple[Array | None, Array, Array]:
    """As `dense.backward`."""
    parts, dx = thread_count(), empty(*x.shape)
    sums = np.empty((parts, *weight.shape), np.float32)
    totals = np.zeros((parts, len(weight)), np.float32)
    _backward(x, weight, stride, constants, gate, y, dy, dx, sums, totals)
    return (dx if want_dx else None), (sums[0] if parts == 1 else sums.sum(axis=0)), totals


@serial
def _taps(matrix: Array) -> Array:
    """[2, vectors · taps · LANES]: the weights [C, taps] by vectors, and zeros for their gradients."""
    channels, count = matrix.shape
    taps = aligned_zeros(2, whole_vectors(channels) * count)
    for c in range(channels):
        for tap in range(count):
            taps[0, (c // LANES * count + tap) * LANES + c % LANES] = matrix[c, tap]
    return taps


@parallel
def _forward(
    x: Array, weight: Array, stride: int, constants: Array, gate: Gate, out: Array, parts: int
) -> None:
    for part in prange(parts):
        _forward_share(x, weight, stride, constants, gate, out, np.intp(part), parts)


@serial
def _forward_share(
    x: Array,
    weight: Array,
    stride: int,
    constants: Array,
    gate: Gate,
    out: Array,
    part: int,
    parts: int,
) -> None:
    count, height, width, channels = out.shape
    _, x_height, x_width, _ = x.shape
    kernel, step = weight.shape[2], channels * FLOAT
    taps, runs = _taps(weight.reshape(channels, -1)), epilogue.runs_of(constants)
    for line in range(*share(count * height, part, parts)):
        image, y = divmod(line, height)
        top = y * stride - kernel // 2
        skipped = max(0, -top)
        rows = min(kernel, x_height - top) - skipped
        source = place(x, (image * x_height + top + skipped) * x_width * step)
        target = place(out, line * width * step)
        for left in range(0, width, PIXELS):
            for c in range(0, channels, LANES):
                own = place(taps, (c * kernel + skipped * LANES) * kernel * FLOAT)
                convolve(
                    Stencil(kernel, stride, left, channels - c, step, rows, own),
                    Row(source + c * FLOAT, x_width),
                    Row(target + c * FLOAT, width),
                )
        epilogue.finish(out[image, y], runs, gate)


@parallel
def _backward(
    x: Array,
    weight: Array,
    stride: int,
    constants: Array,
    gate: Gate,
    y: Array,
    dy: Array,
    dx: Array,
    sums: Array,
    totals: Array,
) -> None:
    for part in prange(len(sums)):
        lines = share(len(x) * x.shape[1], part, len(sums))
        _backward_share(
            x, weight, stride, constants, gate, y, dy, dx, lines, sums[part], totals[part]
        )


@serial
def _backward_share(
    x: Array,
    weight: Array,
    stride: int,
    constants: Array,
    gate: Gate,
    y: Array,
    dy: Array,
    dx: Array,
    lines: tuple[int, int],
    dw: Array,
    totals: Array,
) -> None:
    """For some rows of the input, counted through all pictures."""
    height, channels, kernel = x.shape[1], len(weight), weight.shape[2]
    taps = _taps(epilogue.scaled(weight.reshape(channels, -1), constants))
    runs, unsummed = epilogue.runs_of(constants), epilogue.runs_of(constants)
    row_size = dy[0, 0].size
    room = aligned(dy[0].size)
    g = room.reshape(dy[0].shape)
    line, end = lines
    while line < end:
        image, top = divmod(line, height)
        bottom = min(height, top + end - line)
        ready = max(0, (top - kernel // 2) // stride)
        for row in range(top, bottom):
            # The gradient is pulled back a row at a time, just before it is first needed.
            while ready < min(len(g), (row + kernel // 2) // stride + 1):
                mine = runs if top <= ready * stride < bottom else unsummed
                at = room[ready * row_size :]
                epilogue.pulled_back(dy[image, ready], y[image, ready], mine, gate, at)
                ready += 1
            source = g if gate[0] else dy[image]
            _backward_row(source, x[image, row], dx[image, row], row, kernel, stride, taps)
        line += bottom - top
    epilogue.add_sums(runs, totals)
    matrix, count = dw.reshape(channels, -1), kernel * kernel
    for c in range(channels):
        for tap in range(count):
            matrix[c, tap] = taps[1, (c // LANES * count + tap) * LANES + c % LANES]


@serial
def _backward_row(
    g: Array, x: Array, dx: Array, row: int, kernel: int, stride: int, taps: Array
) -> None:
    width, channels = x.shape
    step, reach = channels * FLOAT, row + kernel // 2
    last = min(len(g) - 1, reach // stride)
    skipped = reach - last * stride  # rows of the kernel
    rows = min(last + 1, -(-(kernel - skipped) // stride))
    for left in range(0, width, PIXELS):
        for c in range(0, channels, LANES):
            own = place(taps, (c * kernel + skipped * LANES) * kernel * FLOAT)
            pull_back(
                Stencil(kernel, stride, left, channels - c, step, rows, own),
                Row(place(g, last * g.shape[1] * step + c * FLOAT), g.shape[1]),
                Row(place(x, c * FLOAT), width),
                Row(place(dx, c * FLOAT), width),
                taps.shape[1] * FLOAT,
            )
