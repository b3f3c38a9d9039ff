"""The innermost loop of a matrix product: as many sums as the CPU's registers hold.

It is written in LLVM's own terms, because its shape depends on the CPU.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ppcommon.ops.cpu.simd import (
    FLOATS,
    INTS,
    LANES,
    call,
    multiply_add,
    prefetch,
    read,
    repeat,
    write,
)

_, _CPU, _FEATURES = cpu_target.target_context.codegen().magic_tuple()

HAS_WIDE_REGISTERS = "+avx512f" in _FEATURES
# Either fills three quarters of the registers, and leaves the rest to the operands.
ROWS, PANELS = (8, 3) if HAS_WIDE_REGISTERS else (6, 1)
# Whether the CPU multiplies pairs of bfloat16 as fast as floats. Intel's have not been timed.
HAS_PAIRS = "+avx512bf16" in _FEATURES and _CPU.startswith("znver")

_number = cgutils.intp_t


class Tile(NamedTuple):
    """Where a tile's numbers lie. Places and steps are in bytes."""

    left: int
    row_step: int
    term_step: int
    panels: int  # of the right operand, one after another: a vector for each term
    out: int
    out_step: int
    height: int  # up to ROWS
    width: int  # up to PANELS vectors
    depth: int  # terms


@intrinsic
def multiply(_: Any, tile: Any, add: Any, pairs: Any, ahead: Any) -> Any:
    """Write the tile, or add to it. With `pairs`, each float of the operands is a `simd.pair`.

    `ahead` holds (place, step) for each run of memory to fetch meanwhile, a step with each term.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        t = Tile(*cgutils.unpack_tuple(builder, args[0]))
        runs = [cgutils.unpack_tuple(builder, r) for r in cgutils.unpack_tuple(builder, args[3])]
        vectors = builder.udiv(builder.add(t.width, _number(LANES - 1)), _number(LANES))
        for count in range(1, PANELS + 1):
            with builder.if_then(builder.icmp_signed("==", vectors, _number(count))):
                _emit_tile(builder, t, count, args[1], args[2], runs)

    return types.void(tile, types.boolean, types.boolean, ahead), emit


def moved(builder: Any, place: Any, count: Any, step: Any) -> Any:
    return builder.add(place, builder.mul(count, step))


def vector_at(builder: Any, place: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(place, FLOATS.as_pointer()), [index])


def _emit_tile(builder: Any, t: Tile, panels: int, add: Any, pairs: Any, ahead: Any) -> None:
    sums = [
        [cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(panels)]
        for _ in range(ROWS)
    ]
    with builder.if_then(add):
        for total, place, lanes in _cells(builder, t, sums):
            builder.store(read(builder, place, lanes), total)
    steps = [multiply_add, _multiply_add_pairs][: 1 + HAS_PAIRS]
    for paired, step in enumerate(steps):
        with builder.if_then(builder.icmp_unsigned("==", pairs, pairs.type(paired))):
            _emit_sums(builder, t, sums, step, ahead)
    for total, place, lanes in _cells(builder, t, sums):
        write(builder, place, builder.load(total), lanes)


def _cells(builder: Any, t: Tile, sums: list[list[Any]]) -> Iterator[tuple[Any, Any, Any]]:
    """Each sum, its place and its lanes. What is emitted for it only runs if its row is there."""
    panels = len(sums[0])
    for r, p in product(range(ROWS), range(panels)):
        with builder.if_then(builder.icmp_signed("<", _number(r), t.height), likely=True):
            place = vector_at(builder, moved(builder, t.out, _number(r), t.out_step), _number(p))
            lanes = builder.sub(t.width, _number(p * LANES)) if p == panels - 1 else _number(LANES)
            yield sums[r][p], place, lanes


def _emit_sums(builder: Any, t: Tile, sums: list[list[Any]], step: Any, ahead: Any) -> None:
    # Past the last row, the last row is computed again and not stored.
    starts = [t.left]
    for r in range(1, ROWS):
        there = builder.icmp_signed("<", _number(r), t.height)
        starts.append(builder.select(there, builder.add(starts[-1], t.row_step), starts[-1]))
    with cgutils.for_range(builder, t.depth) as term:
        for place, pace in ahead:
            prefetch(builder, moved(builder, place, term.index, pace))
        indices = (moved(builder, term.index, _number(p), t.depth) for p in range(len(sums[0])))
        weights = [builder.load(vector_at(builder, t.panels, i), align=4) for i in indices]
        for start, row in zip(starts, sums, strict=True):
            place = moved(builder, start, term.index, t.term_step)
            value = builder.load(builder.inttoptr(place, FLOATS.element.as_pointer()))
            value = repeat(builder, value, FLOATS)
            for weight, total in zip(weights, row, strict=True):
                builder.store(step(builder, value, weight, builder.load(total)), total)


def _multiply_add_pairs(builder: Any, a: Any, b: Any, total: Any) -> Any:
    operands = total, builder.bitcast(a, INTS), builder.bitcast(b, INTS)
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, *operands)
