"""Matrix products for the kernels.

BLAS repacks both operands, which takes a third of the time when a layer has under a few hundred
channels. Those products run on a register tile that reads the left operand where it lies.
"""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.cpu.blas import gemm
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.simd import LANES, fma, load, put, splat, store

_NARROW = 2**16  # weights in a layer that the tile still beats BLAS on
_ROWS = 6  # with two AVX2 registers each, they leave room for the operands
_DEPTH = 192  # terms summed in one go, so that a panel stays in the L1 cache


@serial
def matmul(
    a: Array, a_transposed: bool, b: Array, b_transposed: bool, out: Array, add: bool
) -> None:
    """out = a @ b, or out += a @ b, on contiguous matrices with either operand transposed first."""
    if (out.size if a_transposed else b.size) > _NARROW:
        gemm(a, a_transposed, b, b_transposed, out, 1.0 if add else 0.0)
        return
    rows, columns = out.shape
    terms = a.size // rows
    row_step, term_step = (1, rows) if a_transposed else (terms, 1)
    panels = np.empty((-(-columns // LANES), min(terms, _DEPTH), LANES), np.float32)
    for first in range(0, terms, _DEPTH):
        depth = min(_DEPTH, terms - first)
        _pack(b, b_transposed, first, depth, panels)
        left = a.reshape(-1)[first * term_step :]
        _multiply(left, row_step, term_step, panels, depth, out, add or first > 0)


@serial
def _pack(b: Array, transposed: bool, first: int, depth: int, panels: Array) -> None:
    """Rows `first` and on of the right operand, cut into panels one vector wide."""
    columns = b.shape[0] if transposed else b.shape[1]
    for panel in range(len(panels)):
        width = min(LANES, columns - panel * LANES)
        for k in range(depth):
            to = (panel * panels.shape[1] + k) * LANES
            if width == LANES and not transposed:
                store(panels, to, load(b, (first + k) * columns + panel * LANES), LANES)
                continue
            store(panels, to, splat(0.0), LANES)
            for lane in range(width):
                row, column = np.uintp(first + k), np.uintp(panel * LANES + lane)
                panels[panel, k, lane] = b[column, row] if transposed else b[row, column]


@serial
def _multiply(
    a: Array, row_step: int, term_step: int, panels: Array, depth: int, out: Array, add: bool
) -> None:
    rows, columns = out.shape
    for top in range(0, rows, _ROWS):
        # Past the last row, the last row is computed again and not stored.
        last = min(_ROWS, rows - top) - 1
        r1, r2, r3 = min(1, last) * row_step, min(2, last) * row_step, min(3, last) * row_step
        r4, r5 = min(4, last) * row_step, last * row_step
        for panel in range(len(panels)):
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
            i, j = top * row_step, panel * panels.shape[1] * LANES
            for _ in range(depth):
                w = load(panels, j)
                s0 = fma(splat(a[np.uintp(i)]), w, s0)
                s1 = fma(splat(a[np.uintp(i + r1)]), w, s1)
                s2 = fma(splat(a[np.uintp(i + r2)]), w, s2)
                s3 = fma(splat(a[np.uintp(i + r3)]), w, s3)
                s4 = fma(splat(a[np.uintp(i + r4)]), w, s4)
                s5 = fma(splat(a[np.uintp(i + r5)]), w, s5)
                i += term_step
                j += LANES
            to, width = top * columns + panel * LANES, columns - panel * LANES
            put(out, to, s0, width, add)
            if last >= 1:
                put(out, to + columns, s1, width, add)
            if last >= 2:
                put(out, to + 2 * columns, s2, width, add)
            if last >= 3:
                put(out, to + 3 * columns, s3, width, add)
            if last >= 4:
                put(out, to + 4 * columns, s4, width, add)
            if last >= 5:
                put(out, to + 5 * columns, s5, width, add)
