"""Orthogonalising on the kernels' own matrix product."""

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.cpu import spans
from ppcommon.ops.cpu.jit import NO, YES, parallel, serial
from ppcommon.ops.cpu.matmul import matmul
from ppcommon.ops.cpu.memory import empty, view, wrap
from ppcommon.ops.cpu.precision import products_are_rough

ITERATIONS = 5
QUINTIC = (3.4445, -4.775, 2.0315)  # steep at zero, and then stays near one
TINY = 1e-20


def orthogonalised(matrices: Tensor) -> Tensor:
    out = empty(*matrices.shape)
    _orthogonalise(view(matrices), products_are_rough(), out)
    return wrap(out)


@parallel
def _orthogonalise(matrices: Array, rough: bool, out: Array) -> None:
    for index in prange(len(out)):
        _orthogonalise_one(matrices[index], rough, out[index])


@serial
def _orthogonalise_one(matrix: Array, rough: bool, out: Array) -> None:
    """It works on the transpose, so that no product's right operand needs transposing."""
    a, b, c = QUINTIC
    side, size = len(matrix), matrix.size
    x, other = spans.transposed(matrix), spans.aligned_zeros(size // side, side)
    length = np.sqrt(spans.dot(x.reshape(-1), 0, x.reshape(-1), 0, size) + TINY)
    spans.add(x.reshape(-1), 0, 1 / length, other.reshape(-1), 0, size)
    gram, factor = spans.aligned_zeros(side, side), spans.aligned_zeros(side, side)
    grams, factors, nothing = gram.reshape(-1), factor.reshape(-1), (x[:0], x[:0])
    for _ in range(ITERATIONS):
        x, other = other, x
        matmul(x, YES, x, NO, gram, NO, rough, nothing)
        matmul(gram, NO, gram, NO, factor, NO, rough, nothing)
        for i in range(len(factors)):
            factors[i] = np.float32(c) * factors[i] + np.float32(b) * grams[i]
        for i in range(side):
            factor[i, i] += a
        matmul(x, NO, factor, NO, other, NO, rough, nothing)
    spans.copy(spans.transposed(other).reshape(-1), 0, out.reshape(-1), 0, size)
