"""Matrix products for the kernels.

BLAS repacks both operands, which takes a third of the time when a layer has under a few hundred
channels. Those products run on a register tile that reads the left operand where it lies.
"""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.ops.cpu.blas import gemm
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.simd import FLOAT, LANES, load, pair, place, splat, store
from ppcommon.ops.cpu.spans import aligned, whole_vectors
from ppcommon.ops.cpu.tile import HAS_PAIRS, PANELS, ROWS, Tile, multiply

NARROW = 2**16  # weights in a layer that the tile still beats BLAS on
_NARROW_IN_PAIRS = 2**18
_DEPTH = 192  # terms summed in one go, so that a panel stays in the L1 cache
_WIDTH = PANELS * LANES


@serial
def matmul(
    a: Array,
    a_transposed: bool,
    b: Array,
    b_transposed: bool,
    out: Array,
    add: bool,
    rough: bool,
    soon: tuple[Array, Array],
) -> None:
    """out = a @ b, or out += a @ b, on contiguous matrices with either operand transposed first.

    If `rough`, the operands are rounded to bfloat16 where that is faster; sums are float32.
    `soon` is what the caller will touch next. It is brought into the cache meanwhile.
    """
    rows, columns = out.shape
    terms = a.size // rows
    pairs = HAS_PAIRS and rough and terms % 2 == 0 and terms >= 2 * LANES
    if (out.size if a_transposed else b.size) > (_NARROW_IN_PAIRS if pairs else NARROW):
        gemm(a, a_transposed, b, b_transposed, out, 1.0 if add else 0.0)
        return
    if pairs:
        a, b, terms = _paired(a, a_transposed), _paired(b, not b_transposed), terms // 2
    row_step, term_step = (FLOAT, rows * FLOAT) if a_transposed else (terms * FLOAT, FLOAT)
    panels = aligned(whole_vectors(columns) * min(terms, _DEPTH))
    turn, turns = 0, -(-rows // ROWS) * -(-columns // _WIDTH) * terms
    pace, other_pace = -(-soon[0].nbytes // turns), -(-soon[1].nbytes // turns)
    for first in range(0, terms, _DEPTH):
        depth = min(_DEPTH, terms - first)
        _pack(b, b_transposed, first, depth, panels)
        for top in range(0, rows, ROWS):
            for left in range(0, columns, _WIDTH):
                tile = Tile(
                    place(a, top * row_step + first * term_step),
                    row_step,
                    term_step,
                    place(panels, left * depth * FLOAT),
                    place(out, (top * columns + left) * FLOAT),
                    columns * FLOAT,
                    min(ROWS, rows - top),
                    min(_WIDTH, columns - left),
                    depth,
                )
                ahead = (
                    (place(soon[0], turn * pace), pace),
                    (place(soon[1], turn * other_pace), other_pace),
                )
                multiply(tile, add or first > 0, pairs, ahead)
                turn += depth


@serial
def _paired(matrix: Array, terms_are_rows: bool) -> Array:
    """Half as many terms: each holds one of the first half and one of the second."""
    rows, columns = matrix.shape
    rows, columns = (rows // 2, columns) if terms_are_rows else (rows, columns // 2)
    out = aligned(rows * columns)
    half = len(out) if terms_are_rows else columns
    for start in range(0, len(out), half):
        for i in range(0, half, LANES):
            at = min(i, half - LANES)  # the last vector overlaps the one before it
            both = pair(load(matrix, 2 * start + at), load(matrix, 2 * start + half + at))
            store(out, start + at, both, LANES)
    return out.reshape(rows, columns)


@serial
def _pack(b: Array, transposed: bool, first: int, depth: int, panels: Array) -> None:
    """Rows `first` and on of the right operand, cut into panels one vector wide."""
    columns = b.shape[0] if transposed else b.shape[1]
    for left in range(0, columns, LANES):
        for k in range(depth):
            at, to = (first + k) * columns + left, left * depth + k * LANES
            # Spare lanes take a neighbour's numbers, as no result is read from them.
            if not transposed and at + LANES <= b.size:
                store(panels, to, load(b, at), LANES)
                continue
            store(panels, to, splat(0.0), LANES)
            for lane in range(min(LANES, columns - left)):
                row, column = np.uintp(first + k), np.uintp(left + lane)
                panels[np.uintp(to + lane)] = b[column, row] if transposed else b[row, column]
