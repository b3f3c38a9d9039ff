"""Depthwise convolution, vectorised over channels, a band of rows at a time."""

import numpy as np
from numba import prange

from ppcommon.arrays import Array
from ppcommon.ops.cpu.bridge import empty
from ppcommon.ops.cpu.jit import parallel, serial, thread_count
from ppcommon.ops.cpu.simd import LANES, fma, load, splat, store
from ppcommon.ops.cpu.spans import aligned, aligned_zeros, padded_band, share, whole_vectors

_BAND = 10  # output rows; their input stays in the L2 cache
_PIXELS = 4  # computed together, to share each tap's load


def forward(x: Array, weight: Array, stride: int) -> Array:
    count, height, width, channels = x.shape
    out = empty(count, -(-height // stride), -(-width // stride), channels)
    _convolve(x, _taps(weight, False), stride, 1, out, thread_count())
    return out


def backward(
    x: Array, weight: Array, stride: int, dz: Array, want_dx: bool
) -> tuple[Array | None, Array]:
    channels, _, kernel, _ = weight.shape
    sums = np.zeros((thread_count(), kernel, kernel, whole_vectors(channels)), np.float32)
    _correlate(x, dz, stride, sums)
    dw = np.ascontiguousarray(sums.sum(axis=0)[:, :, :channels].transpose(2, 0, 1))
    dx = None
    if want_dx:
        dx = empty(*x.shape)
        _convolve(dz, _taps(weight, True), 1, stride, dx, thread_count())
    return dx, dw.reshape(weight.shape)


@serial
def _taps(weight: Array, flip: bool) -> Array:
    channels, _, kernel, _ = weight.shape
    taps = aligned_zeros(kernel**2, whole_vectors(channels)).reshape(kernel, kernel, -1)
    for y in range(kernel):
        for x in range(kernel):
            row, column = (kernel - 1 - y, kernel - 1 - x) if flip else (y, x)
            for c in range(channels):
                taps[y, x, c] = weight[c, 0, row, column]
    return taps


@parallel
def _convolve(x: Array, taps: Array, stride: int, spread: int, out: Array, parts: int) -> None:
    for part in prange(parts):
        _convolve_share(x, taps, stride, spread, out, np.intp(part), parts)


@serial
def _convolve_share(
    x: Array, taps: Array, stride: int, spread: int, out: Array, part: int, parts: int
) -> None:
    """With a `spread` of 2 this is the transposed convolution: its pixels fall into four phases."""
    count, height, width, _ = out.shape
    kernel, _, depth = taps.shape
    pad = kernel // 2
    phase_height, phase_width = -(-height // spread), -(-width // spread)
    columns = (-(-phase_width // _PIXELS) * _PIXELS - 1) * stride + kernel
    band = aligned(((_BAND - 1) * stride + kernel) * columns * depth)
    tables = [_tap_table(kernel, spread, phase, columns, depth) for phase in range(spread**2)]
    line, end = share(count * phase_height, part, parts)
    while line < end:
        image, top = divmod(line, phase_height)
        rows = min(_BAND, phase_height - top, end - line)
        padded_band(x[image], top * stride - pad, (rows - 1) * stride + kernel, pad, columns, band)
        for y in range(top * spread, min(height, (top + rows) * spread)):
            source = band[(y // spread - top) * stride * columns * depth :]
            for left in range(min(spread, width)):
                table = tables[y % spread * spread + left]
                _convolve_row(source, stride * depth, taps, table, out[image, y, left:], spread)
        line += rows


@serial
def _tap_table(kernel: int, spread: int, phase: int, columns: int, depth: int) -> Array:
    """For each tap that meets an input pixel: where that pixel is, and where the tap is."""
    table, used, pad = np.empty((kernel * kernel, 2), np.intp), 0, kernel // 2
    for tap in range(kernel * kernel):
        y, x = phase // spread + tap // kernel - pad, phase % spread + tap % kernel - pad
        if y % spread == 0 and x % spread == 0:
            table[used, 0] = ((y // spread + pad) * columns + x // spread + pad) * depth
            table[used, 1] = tap * depth
            used += 1
    return table[:used]


@serial
def _convolve_row(
    band: Array, step: int, taps: Array, table: Array, out: Array, spread: int
) -> None:
    width, channels = out.shape
    gap = spread * channels
    for left in range(0, width, _PIXELS * spread):
        for c in range(0, channels, LANES):
            start = left // spread * step + c
            s0 = s1 = s2 = s3 = splat(0.0)
            for tap in range(len(table)):
                at, w = start + table[tap, 0], load(taps, table[tap, 1] + c)
                s0 = fma(w, load(band, at), s0)
                s1 = fma(w, load(band, at + step), s1)
                s2 = fma(w, load(band, at + 2 * step), s2)
                s3 = fma(w, load(band, at + 3 * step), s3)
            to = left * channels + c
            store(out, to, s0, channels - c)
            if left + spread < width:
                store(out, to + gap, s1, channels - c)
            if left + 2 * spread < width:
                store(out, to + 2 * gap, s2, channels - c)
            if left + 3 * spread < width:
                store(out, to + 3 * gap, s3, channels - c)


@parallel
def _correlate(x: Array, dz: Array, stride: int, sums: Array) -> None:
    for part in prange(len(sums)):
        _correlate_share(x, dz, stride, sums[part], np.intp(part), len(sums))


@serial
def _correlate_share(x: Array, dz: Array, stride: int, sums: Array, part: int, parts: int) -> None:
    """Add one worker's share of the weight gradient to sums [k, k, depth]."""
    count, height, width, _ = dz.shape
    kernel, _, depth = sums.shape
    columns = (width - 1) * stride + kernel
    band = aligned(((_BAND - 1) * stride + kernel) * columns * depth)
    gradients = aligned(_BAND * width * depth)
    pad = kernel // 2
    line, end = share(count * height, part, parts)
    while line < end:
        image, top = divmod(line, height)
        rows = min(_BAND, height - top, end - line)
        needed = (rows - 1) * stride + kernel
        padded_band(x[image], top * stride - pad, needed, pad, columns, band)
        padded_band(dz[image], top, rows, 0, width, gradients)
        for y in range(rows):
            for c in range(0, depth, LANES):
                for ky in range(kernel):
                    at = (y * stride + ky) * columns * depth + c
                    row = (y * width * depth + c, width, depth, stride * depth)
                    _correlate_row(band, at, gradients, row, sums, ky * kernel * depth + c, kernel)
        line += rows


@serial
def _correlate_row(
    band: Array, at: int, dz: Array, row: tuple[int, ...], sums: Array, to: int, kernel: int
) -> None:
    """One row of three or five taps against one row of the gradient."""
    start, width, depth, step = row
    s0, s1, s2 = load(sums, to), load(sums, to + depth), load(sums, to + 2 * depth)
    s3 = s4 = splat(0.0)
    if kernel == 5:
        s3, s4 = load(sums, to + 3 * depth), load(sums, to + 4 * depth)
    for x in range(width):
        g = load(dz, start + x * depth)
        s0 = fma(g, load(band, at), s0)
        s1 = fma(g, load(band, at + depth), s1)
        s2 = fma(g, load(band, at + 2 * depth), s2)
        if kernel == 5:
            s3 = fma(g, load(band, at + 3 * depth), s3)
            s4 = fma(g, load(band, at + 4 * depth), s4)
        at += step
    store(sums, to, s0, LANES)
    store(sums, to + depth, s1, LANES)
    store(sums, to + 2 * depth, s2, LANES)
    if kernel == 5:
        store(sums, to + 3 * depth, s3, LANES)
        store(sums, to + 4 * depth, s4, LANES)
