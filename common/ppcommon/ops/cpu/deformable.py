"""Deformable convolution as matrix products. In NHWC a bilinear sample is four runs of channels."""

import math

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.cpu import dense, spans
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.convolution import affine_of, finish
from ppcommon.ops.cpu.jit import NO, YES, parallel, serial, thread_count
from ppcommon.ops.cpu.matmul import matmul
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.tape import Pullback
from ppcommon.ops.norm import Norm


def deform_conv(
    x: Tensor,
    offsets: Tensor,
    weight: Tensor,
    *,
    stride: int = 1,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    count, height, width, channels = x.shape
    outputs, inputs, kernel, columns = weight.shape
    size = [count, -(-height // stride), -(-width // stride)]
    if offsets.shape != [*size, 3 * kernel**2] or (inputs, columns) != (channels, kernel):
        raise ValueError(
            f"shapes {x.shape}, {offsets.shape} and {weight.shape} do not fit together"
        )

    def run(x: Array, offsets: Array, weight: Array, *affine: Array) -> tuple[Array, Pullback]:
        z = empty(*size, outputs)
        _forward(x, offsets, dense.as_matrix(weight), stride, z, thread_count())
        y, through_norm, _ = finish(z, affine, norm, activation)

        def pullback(dy: Array) -> list[Array]:
            dz, *daffine = through_norm(dy)
            dx, doffsets = np.zeros_like(x), empty(*offsets.shape)
            sums = empty(min(thread_count(), count), outputs, inputs * kernel**2)
            _backward(x, offsets, dense.as_matrix(weight), stride, dz, dx, doffsets, sums)
            return [dx, doffsets, dense.as_kernel(sums, weight.shape), *daffine]

        return y, pullback

    return apply(run, x, offsets, weight, *affine_of(None, norm))


@serial
def _place(
    offsets: Array, stride: int, pixel: int, tap: int
) -> tuple[int, int, int, float, float, float]:
    """A tap's picture, the row and column above and left of it, how far past them, and its mask."""
    _, height, width, fields = offsets.shape
    taps = fields // 3
    kernel = int(math.sqrt(taps) + 0.5)
    line, column = divmod(pixel, width)
    image, row = divmod(line, height)
    y = (
        row * stride
        - kernel // 2
        + tap // kernel
        + np.float64(offsets[image, row, column, 2 * tap])
    )
    x = (
        column * stride
        - kernel // 2
        + tap % kernel
        + np.float64(offsets[image, row, column, 2 * tap + 1])
    )
    if not (-1 < y < 1e6 and -1 < x < 1e6):  # nothing is sampled there, nor at NaN
        y = x = -2.0
    mask = 1 / (1 + math.exp(-offsets[image, row, column, 2 * taps + tap]))
    return image, math.floor(y), math.floor(x), y - math.floor(y), x - math.floor(x), mask


@serial
def _sample(x: Array, offsets: Array, stride: int, first: int, patches: Array) -> None:
    _, height, width, channels = x.shape
    taps, source, target = offsets.shape[3] // 3, x.reshape(-1), patches.reshape(-1)
    spans.fill(target, 0, len(target), 0.0)
    for slot in range(len(patches) * taps):
        image, top, left, down, right, mask = _place(
            offsets, stride, first + slot // taps, slot % taps
        )
        for y, y_share in ((top, 1 - down), (top + 1, down)):
            for i, x_share in ((left, 1 - right), (left + 1, right)):
                if 0 <= y < height and 0 <= i < width:
                    at = ((image * height + y) * width + i) * channels
                    spans.add(
                        source, at, mask * y_share * x_share, target, slot * channels, channels
                    )


@serial
def _unsample(
    x: Array, offsets: Array, stride: int, first: int, dpatches: Array, dx: Array, doffsets: Array
) -> None:
    _, height, width, channels = x.shape
    taps, source, gradients = offsets.shape[3] // 3, x.reshape(-1), dpatches.reshape(-1)
    target, moves = dx.reshape(-1), doffsets.reshape(-1, 3 * taps)
    for slot in range(len(dpatches) * taps):
        pixel, tap = first + slot // taps, slot % taps
        image, top, left, down, right, mask = _place(offsets, stride, pixel, tap)
        value = along_y = along_x = 0.0
        for y, y_share, y_sign in ((top, 1 - down, -1), (top + 1, down, 1)):
            for i, x_share, x_sign in ((left, 1 - right, -1), (left + 1, right, 1)):
                if 0 <= y < height and 0 <= i < width:
                    at = ((image * height + y) * width + i) * channels
                    spans.add(
                        gradients, slot * channels, mask * y_share * x_share, target, at, channels
                    )
                    product = spans.dot(gradients, slot * channels, source, at, channels)
                    value += y_share * x_share * product
                    along_y += y_sign * x_share * product
                    along_x += x_sign * y_share * product
        moves[pixel, 2 * tap], moves[pixel, 2 * tap + 1] = mask * along_y, mask * along_x
        moves[pixel, 2 * taps + tap] = mask * (1 - mask) * value


@parallel
def _forward(x: Array, offsets: Array, matrix: Array, stride: int, out: Array, parts: int) -> None:
    z = out.reshape(-1, len(matrix))
    for part in prange(parts):
        begin, end = spans.share(len(z), part, parts)
        chunk = dense.chunk_length(end - begin, matrix.size)
        for first in range(begin, end, chunk):
            patches = np.empty((min(chunk, end - first), matrix.shape[1]), np.float32)
            _sample(x, offsets, stride, first, patches)
            rows = z[first : first + len(patches)]
            matmul(patches, NO, matrix, YES, rows, NO, NO, (rows[:0], rows[:0]))


@parallel
def _backward(
    x: Array,
    offsets: Array,
    matrix: Array,
    stride: int,
    dz: Array,
    dx: Array,
    doffsets: Array,
    sums: Array,
) -> None:
    gradients, pixels = dz.reshape(-1, len(matrix)), dz.shape[1] * dz.shape[2]
    for part in prange(len(sums)):
        a, b = spans.share(len(x), part, len(sums))  # whole pictures, since samples overlap
        chunk = dense.chunk_length((b - a) * pixels, matrix.size)
        for first in range(a * pixels, b * pixels, chunk):
            g = gradients[first : min(first + chunk, b * pixels)]
            patches = np.empty((len(g), matrix.shape[1]), np.float32)
            _sample(x, offsets, stride, first, patches)
            nothing = g[:0], g[:0]
            matmul(g, YES, patches, NO, sums[part], first > a * pixels, NO, nothing)
            matmul(g, NO, matrix, NO, patches, NO, NO, nothing)
            _unsample(x, offsets, stride, first, patches, dx, doffsets)
