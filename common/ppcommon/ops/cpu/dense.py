"""Dense convolution as matrix products. A 1×1 reads the map as it is; others gather patches."""

import numpy as np
from numba import prange

from ppcommon.arrays import Array
from ppcommon.ops.cpu import epilogue, spans
from ppcommon.ops.cpu.jit import NO, YES, parallel, serial, thread_count
from ppcommon.ops.cpu.matmul import NARROW, matmul
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.per_channel import Gate
from ppcommon.ops.cpu.precision import products_are_rough
from ppcommon.ops.cpu.simd import LANES, load, store
from ppcommon.ops.cpu.tile import ROWS

_CHUNK = 768  # output pixels per product: enough to repay BLAS for packing the weights
_NARROW_CHUNK = 192  # for the tile: a chunk of every map and the next one stay in the L2 cache

Window = tuple[int, int]  # the kernel's side, and the stride


def forward(x: Array, weight: Array, stride: int, constants: Array, gate: Gate) -> Array:
    count, height, width, _ = x.shape
    out = empty(count, -(-height // stride), -(-width // stride), len(weight))
    window, rough = _window(weight, stride)
    _forward(x, as_matrix(weight), window, constants, gate, rough, out, thread_count())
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
    """The input's gradient, and the two that `epilogue.settle` takes."""
    matrix, parts = as_matrix(weight), min(thread_count(), len(x))
    dx = empty(*x.shape) if want_dx else empty(0, 0, 0, 0)
    sums, totals = empty(parts, *matrix.shape), np.zeros((parts, len(weight)), np.float32)
    window, rough = _window(weight, stride)
    _backward(x, matrix, window, constants, gate, rough, y, dy, dx, sums, totals)
    return (dx if want_dx else None), as_kernel(sums, weight.shape), totals


def _window(weight: Array, stride: int) -> tuple[Window, bool]:
    """And whether to multiply roughly."""
    window = weight.shape[2], stride
    return window, window == (1, 1) and products_are_rough()


def as_matrix(weight: Array) -> Array:
    """[out, in, k, k] → [out, k·k·in], the order of a patch of an NHWC map."""
    outputs, inputs, kernel, _ = weight.shape
    if kernel > 1:
        weight = _swap_and_sum(
            weight.reshape(1, outputs, inputs, -1), empty(outputs, kernel**2, inputs)
        )
    return weight.reshape(outputs, -1)


def as_kernel(sums: Array, shape: tuple[int, ...]) -> Array:
    """The workers' matrices [parts, out, k·k·in], added up and laid out as a kernel."""
    outputs, inputs, kernel, _ = shape
    if kernel == 1:
        return (sums[0] if len(sums) == 1 else sums.sum(axis=0)).reshape(shape)
    parts = sums.reshape(len(sums), outputs, -1, inputs)
    return _swap_and_sum(parts, empty(outputs, inputs, kernel**2)).reshape(shape)


@parallel
def _swap_and_sum(parts: Array, out: Array) -> Array:
    for o in prange(len(out)):
        for part in range(len(parts)):
            source, target = parts[part, o], out[o]
            for i in range(target.shape[0]):
                for j in range(target.shape[1]):
                    target[i, j] = source[j, i] + (target[i, j] if part else np.float32(0))
    return out


@serial
def _move_patches(
    x: Array, kernel: int, stride: int, first: int, patches: Array, scatter: bool
) -> None:
    """Gather the patches of output pixels from `first` on, or add them back into `x`."""
    _, height, width, channels = x.shape
    out_height, out_width = -(-height // stride), -(-width // stride)
    source, target = x.reshape(-1), patches.reshape(-1)
    run, pad = kernel * channels, kernel // 2
    line, column = divmod(first, out_width)
    image, row = divmod(line, out_height)
    # A narrow patch away from every border, as in a stem, takes one vector per row. What spills
    # over is overwritten by the next.
    narrow = not scatter and run <= LANES <= width * channels
    quick_pixels = (len(target) - LANES) // (kernel * run) if narrow else 0
    quick_columns = (width - 1 - pad) // stride + 1
    pixel = 0
    while pixel < len(patches):
        left = column * stride - pad
        skipped = max(0, -left)
        length = (min(kernel, width - left) - skipped) * channels
        first_row = row * stride - pad
        at = ((image * height + first_row) * width + left) * channels
        count = min(quick_pixels - pixel, quick_columns - column)
        if count > 0 and left >= 0 and 0 <= first_row < height - kernel:
            for i in range(count):
                for ky in range(kernel):
                    values = load(source, at + (ky * width + i * stride) * channels)
                    store(target, ((pixel + i) * kernel + ky) * run, values, LANES)
        else:
            count = 1
            for ky in range(kernel):
                to, inside = (pixel * kernel + ky) * run, 0 <= first_row + ky < height
                start = at + (ky * width + skipped) * channels
                if not scatter and (length < run or not inside):
                    spans.fill(target, to, run, 0.0)
                if inside and scatter:
                    spans.add(target, to + skipped * channels, 1.0, source, start, length)
                elif inside:
                    spans.copy(source, start, target, to + skipped * channels, length)
        pixel, column = pixel + count, column + count
        if column == out_width:
            column, row = 0, row + 1
            if row == out_height:
                row, image = 0, image + 1


@serial
def chunk_length(pixels: int, weights: int) -> int:
    """Nearly equal chunks, so that no product is left with a few rows, and of whole tiles."""
    most = _CHUNK if weights > NARROW else _NARROW_CHUNK
    return ROWS * max(1, -(-pixels // (ROWS * max(1, -(-pixels // most)))))


@parallel
def _forward(
    x: Array,
    matrix: Array,
    window: Window,
    constants: Array,
    gate: Gate,
    rough: bool,
    out: Array,
    parts: int,
) -> None:
    for part in prange(parts):
        _forward_share(x, matrix, window, constants, gate, rough, out, np.intp(part), parts)


@serial
def _forward_share(
    x: Array,
    matrix: Array,
    window: Window,
    constants: Array,
    gate: Gate,
    rough: bool,
    out: Array,
    part: int,
    parts: int,
) -> None:
    kernel, stride = window
    z, runs = out.reshape(-1, len(matrix)), epilogue.runs_of(constants)
    begin, end = spans.share(len(z), part, parts)
    chunk = chunk_length(end - begin, matrix.size)
    pointwise = kernel == 1 and stride == 1
    scratch = np.empty((0 if pointwise else chunk, matrix.shape[1]), np.float32)
    pixels = x.reshape(-1, x.shape[3]) if pointwise else scratch[:0]
    # Or the tile would transpose it for every chunk.
    transposed = matrix.size > NARROW or end - begin <= chunk
    right = matrix if transposed else spans.transposed(matrix)
    for first in range(begin, end, chunk):
        last = min(first + chunk, end)
        patches = pixels[first:last] if pointwise else scratch[: last - first]
        if not pointwise:
            _move_patches(x, kernel, stride, first, patches, NO)
        following = slice(last, min(last + chunk, end))
        soon = pixels[following], z[following]
        matmul(patches, NO, right, transposed, z[first:last], NO, rough, soon)
        epilogue.finish(z[first:last], runs, gate)


@parallel
def _backward(
    x: Array,
    matrix: Array,
    window: Window,
    constants: Array,
    gate: Gate,
    rough: bool,
    y: Array,
    dy: Array,
    dx: Array,
    sums: Array,
    totals: Array,
) -> None:
    scaled = epilogue.scaled(matrix, constants)
    # Patches overlap, so a worker takes whole pictures.
    for part in prange(len(sums)):
        a, b = spans.share(len(x), part, len(sums))
        runs = epilogue.runs_of(constants)
        _backward_share(
            x[a:b], scaled, window, runs, gate, rough, y[a:b], dy[a:b], dx[a:b], sums[part]
        )
        epilogue.add_sums(runs, totals[part])


@serial
def _backward_share(
    x: Array,
    matrix: Array,
    window: Window,
    runs: Array,
    gate: Gate,
    rough: bool,
    y: Array,
    dy: Array,
    dx: Array,
    dw: Array,
) -> None:
    kernel, stride = window
    gradients, outputs = dy.reshape(-1, len(matrix)), y.reshape(-1, len(matrix))
    chunk = chunk_length(len(gradients), matrix.size)
    pointwise = kernel == 1 and stride == 1
    room = spans.aligned(chunk * len(matrix))
    scratch = np.empty((0 if pointwise else chunk, matrix.shape[1]), np.float32)
    pixels = x.reshape(-1, x.shape[3]) if pointwise else scratch[:0]
    dpixels = dx.reshape(-1, x.shape[3]) if pointwise else scratch[:0]
    if not pointwise:
        spans.fill(dx.reshape(-1), 0, dx.size, 0.0)
    for first in range(0, len(gradients), chunk):
        these, following = slice(first, first + chunk), slice(first + chunk, first + 2 * chunk)
        g = epilogue.pulled_back(gradients[these], outputs[these], runs, gate, room)
        if pointwise:
            patches, dpatches = pixels[these], dpixels[these]
        else:
            patches = dpatches = scratch[: len(g)]
            _move_patches(x, kernel, stride, first, patches, NO)
        next_y = outputs[following] if gate[0] else g[:0]
        soon = dpatches if dx.size else next_y, gradients[following]
        matmul(g, YES, patches, NO, dw, first > 0, rough, soon)
        if dx.size:
            matmul(g, NO, matrix, NO, dpatches, NO, rough, (pixels[following], next_y))
            if not pointwise:
                _move_patches(dx, kernel, stride, first, dpatches, YES)
