"""A constant scale and shift and an activation, applied while a convolution's output is in the cache.

That is a bias, or BatchNorm with frozen statistics. Only the activated map is ever stored, and the
derivative is read off it. Hard swish takes each negative value twice, so the last bit of such a
value says on which side of the minimum it lies, and the flat part gives −0.

The constants are rows of scale, shift, mean and 1 / deviation. With no rows there is no epilogue.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from ppcommon.arrays import Array
from ppcommon.ops.cpu import spans
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.per_channel import Gate
from ppcommon.ops.cpu.simd import (
    FLOATS,
    INTS,
    LANES,
    VECTOR,
    call,
    fma,
    if_greater,
    load,
    load_some,
    multiply_add,
    splat,
    store,
    times,
)

NONE = np.empty((0, 0), np.float32)


@serial
def runs_of(constants: Array) -> Array:
    """The scale, the shift and zeros for sums, each repeated up to a whole number of vectors."""
    channels = constants.shape[1]
    repeats = LANES // math.gcd(channels, LANES)
    while 0 < repeats * channels < 8 * LANES:
        repeats *= 2
    runs = spans.aligned_zeros(3, repeats * channels)
    for field in range(min(2, len(constants))):
        for repeat in range(repeats):
            spans.copy(constants[field], 0, runs[field], repeat * channels, channels)
    return runs


@serial
def finish(z: Array, runs: Array, gate: Gate) -> None:
    """In place, on whole pixels."""
    length, size = runs.shape[1], z.size
    if not length:
        return
    gain, offset, floor, one = splat(gate[0]), splat(gate[1]), splat(gate[2]), splat(1.0)
    for start in range(0, size, length):
        for i in range(0, min(length, size - start), LANES):
            left = size - start - i
            v = fma(load_some(z, start + i, left), load(runs, i), load(runs, length + i))
            if _is_swish(gate):
                v = _swish(v)
            elif gate[0]:
                t = fma(v, gain, offset)
                t = if_greater(t, floor, t, floor)
                v = times(v, if_greater(one, t, t, one))
            store(z, start + i, v, left)


@serial
def pulled_back(dy: Array, y: Array, runs: Array, gate: Gate, room: Array) -> Array:
    """`dy` taken back through the activation, in `room` if that changes it. Adds it to the sums."""
    length, size = runs.shape[1], dy.size
    if not length:
        return dy
    zero, one, floor = splat(0.0), splat(1.0), splat(gate[2])
    for start in range(0, size, length):
        for i in range(0, min(length, size - start), LANES):
            left = size - start - i
            g = load_some(dy, start + i, left)
            if gate[0]:
                v = load_some(y, start + i, left)
                g = times(g, _slope(v) if _is_swish(gate) else if_greater(v, zero, one, floor))
                store(room, start + i, g, left)
            store(runs, 2 * length + i, fma(g, one, load(runs, 2 * length + i)), LANES)
    return room[:size].reshape(dy.shape) if gate[0] else dy


@serial
def add_sums(runs: Array, totals: Array) -> None:
    for start in range(0, runs.shape[1], len(totals)):
        spans.add(runs[2], start, 1.0, totals, 0, len(totals))


@serial
def scaled(matrix: Array, constants: Array) -> Array:
    """The weights [out, terms] that carry a pulled-back gradient to the input."""
    if not len(constants):
        return matrix
    out = np.empty_like(matrix)
    for row in range(len(out)):
        scale = constants[0, row]
        for i in range(out.shape[1]):
            out[row, i] = matrix[row, i] * scale
    return out


@serial
def settle(weight: Array, dw: Array, totals: Array, constants: Array, daffine: Array) -> None:
    """Scale `dw`, which was of the unscaled gradient g, and find BatchNorm's own two gradients.

    Its weight's needs Σ g · z over the map, which is Σ weight · dw over a channel's kernel.
    """
    terms = weight.size // len(weight)
    weights, gradients = weight.reshape(-1), dw.reshape(-1)
    for c in range(len(weight)):
        total = np.float32(0)
        for part in range(len(totals)):
            total += totals[part, c]
        product = spans.dot(weights, c * terms, gradients, c * terms, terms)
        daffine[0, c], daffine[1, c] = (product - constants[2, c] * total) * constants[3, c], total
        scale = constants[0, c]
        for i in range(c * terms, (c + 1) * terms):
            gradients[np.uintp(i)] *= scale


@serial
def _is_swish(gate: Gate) -> bool:
    return gate[1] == 0.5


def _at_least(builder: Any, value: Any, least: float) -> Any:
    return builder.select(builder.fcmp_ordered(">", value, FLOATS(least)), value, FLOATS(least))


@intrinsic
def _swish(_: Any, v: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        t = multiply_add(builder, args[0], FLOATS(1 / 6), FLOATS(0.5))
        alive = builder.fcmp_ordered(">", args[0], FLOATS(-3.0))
        falling = builder.and_(alive, builder.fcmp_ordered("<", args[0], FLOATS(-1.5)))
        t = builder.select(builder.fcmp_ordered("<", t, FLOATS(1.0)), t, FLOATS(1.0))
        # A flag of its own keeps Numba from adding the one that ignores the sign of zero.
        y = builder.fmul(args[0], builder.select(alive, t, FLOATS(0.0)), flags=["contract"])
        bits = builder.and_(builder.bitcast(y, INTS), INTS(-2))
        return builder.bitcast(builder.select(falling, builder.or_(bits, INTS(1)), bits), FLOATS)

    return VECTOR(VECTOR), emit


@intrinsic
def _slope(_: Any, y: Any) -> Any:
    """Of hard swish, where `_swish` gave `y`: on the parabola it is ±√(1/4 + 2y/3)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], INTS)
        square = _at_least(builder, multiply_add(builder, args[0], FLOATS(2 / 3), FLOATS(0.25)), 0)
        root = builder.bitcast(call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, square), INTS)
        slope = builder.bitcast(builder.or_(root, builder.shl(bits, INTS(31))), FLOATS)
        slope = builder.select(builder.fcmp_ordered("<", args[0], FLOATS(3.0)), slope, FLOATS(1.0))
        return builder.select(builder.icmp_signed("==", bits, INTS(-(2**31))), FLOATS(0.0), slope)

    return VECTOR(VECTOR), emit
