"""The innermost loops of a depthwise convolution: a vector of channels, at a few pixels of a row.

They are written in LLVM's own terms, so that each kernel and stride is unrolled into registers.
Maps are read where they lie. A pixel past the edge is read from a vector of zeros instead.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ppcommon.ops.cpu.simd import FLOATS, LANES, multiply_add, prefetch, read_lanes, write_lanes
from ppcommon.ops.cpu.tile import HAS_WIDE_REGISTERS, moved, vector_at

PIXELS = 8 if HAS_WIDE_REGISTERS else 4

_number = cgutils.intp_t


class Row(NamedTuple):
    """Of a map. Places and steps are in bytes."""

    place: int  # of the vector's first channel, in the row's first pixel
    width: int


class Stencil(NamedTuple):
    kernel: int
    stride: int
    left: int  # the first of the PIXELS pixels that are written; a multiple of PIXELS
    lanes: int  # channels that are left, from the vector's first on
    step: int  # from a pixel to the next
    rows: int  # of the map that is read with the taps
    taps: int  # a vector for each tap, from the kernel's row that meets the first of those rows


@intrinsic
def convolve(_: Any, stencil: Any, x: Any, z: Any) -> Any:
    """Write `z`, from the rows of `x` that start with the one given."""
    return types.void(stencil, x, z), _for_each_kind(_emit_forward)


@intrinsic
def pull_back(_: Any, stencil: Any, g: Any, x: Any, dx: Any, to_sums: Any) -> Any:
    """Write `dx`, and add to the taps' gradients, which lie `to_sums` bytes after the taps.

    Rows of `g` are taken upwards from the one given, as the kernel's go down.
    """
    return types.void(stencil, g, x, dx, types.intp), _for_each_kind(_emit_backward)


class _Access(NamedTuple):
    """Emits reads and writes at a number of pixels from a given one."""

    builder: Any
    s: Stencil
    whole: bool  # whether all of a vector's lanes are channels
    zeros: Any  # points to a vector of them

    def find(self, row: Row, first: Any, offset: int) -> tuple[Any, Any]:
        column = self.builder.add(first, _number(offset))
        inside = self.builder.icmp_unsigned("<", column, row.width)
        return moved(self.builder, row.place, column, self.s.step), inside

    def read(self, row: Row, first: Any, offset: int) -> Any:
        builder, (place, inside) = self.builder, self.find(row, first, offset)
        address = builder.select(inside, builder.inttoptr(place, self.zeros.type), self.zeros)
        if self.whole:
            return builder.load(address, align=4)
        return read_lanes(builder, address, self.s.lanes)

    def write(self, row: Row, sums: list[Any]) -> None:
        builder = self.builder
        for offset, total in enumerate(sums):
            place, inside = self.find(row, self.s.left, offset)
            with builder.if_then(inside, likely=True):
                address = builder.inttoptr(place, FLOATS.as_pointer())
                if self.whole:
                    builder.store(builder.load(total), address, align=4)
                else:
                    write_lanes(builder, address, builder.load(total), self.s.lanes)

    def below(self, row: Row, count: Any) -> Row:
        line = self.builder.mul(row.width, self.s.step)
        return Row(moved(self.builder, row.place, count, line), row.width)

    def fetch(self, row: Row, down: Any, first: Any, count: int) -> None:
        for offset in range(count):
            prefetch(self.builder, self.find(self.below(row, down), first, offset)[0])


def _for_each_kind(body: Callable[..., None]) -> Callable[..., None]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        s = Stencil(*cgutils.unpack_tuple(builder, args[0]))
        rest = [
            each if isinstance(each.type, ir.IntType) else Row(*cgutils.unpack_tuple(builder, each))
            for each in args[1:]
        ]
        zeros = cgutils.global_constant(builder, "zeros", FLOATS(None))
        for kernel, stride, whole in product((3, 5), (1, 2), (True, False)):
            chosen = builder.and_(
                builder.icmp_signed("==", s.kernel, _number(kernel)),
                builder.icmp_signed("==", s.stride, _number(stride)),
            )
            fits = builder.icmp_signed(">=" if whole else "<", s.lanes, _number(LANES))
            with builder.if_then(builder.and_(chosen, fits)):
                body(_Access(builder, s, whole, zeros), kernel, stride, *rest)

    return emit


def _new_sums(builder: Any) -> list[Any]:
    return [cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(PIXELS)]


def _add_product(builder: Any, a: Any, b: Any, total: Any) -> None:
    builder.store(multiply_add(builder, a, b, builder.load(total)), total)


def _tap_places(builder: Any, taps: Any, row: Any, kernel: int) -> list[Any]:
    indices = (moved(builder, _number(tap), row, _number(kernel)) for tap in range(kernel))
    return [vector_at(builder, taps, index) for index in indices]


def _emit_forward(access: _Access, kernel: int, stride: int, x: Row, z: Row) -> None:
    builder, s = access.builder, access.s
    sums, first = _new_sums(builder), builder.mul(s.left, _number(stride))
    access.fetch(z, _number(1), s.left, PIXELS)
    for down in range(stride):
        access.fetch(x, builder.add(s.rows, _number(down)), first, PIXELS * stride)
    with cgutils.for_range(builder, s.rows) as loop:
        row = access.below(x, loop.index)
        taps = [builder.load(at) for at in _tap_places(builder, s.taps, loop.index, kernel)]
        for column in range((PIXELS - 1) * stride + kernel):
            value = access.read(row, first, column - kernel // 2)
            for pixel, total in enumerate(sums):
                if 0 <= (tap := column - pixel * stride) < kernel:
                    _add_product(builder, value, taps[tap], total)
    access.write(z, sums)


def _emit_backward(
    access: _Access, kernel: int, stride: int, g: Row, x: Row, dx: Row, to_sums: Any
) -> None:
    builder, s = access.builder, access.s
    sums, first = _new_sums(builder), builder.udiv(s.left, _number(stride))
    access.fetch(x, _number(1), s.left, PIXELS)
    access.fetch(dx, _number(1), s.left, PIXELS)
    inputs = [access.read(x, s.left, pixel) for pixel in range(PIXELS)]
    with cgutils.for_range(builder, s.rows) as loop:
        row, down = access.below(g, builder.neg(loop.index)), builder.mul(loop.index, s.stride)
        taps = [builder.load(at) for at in _tap_places(builder, s.taps, down, kernel)]
        places = _tap_places(builder, builder.add(s.taps, to_sums), down, kernel)
        dtaps = [builder.load(at) for at in places]
        for column in range(-(kernel // 2 // stride), (PIXELS - 1 + kernel // 2) // stride + 1):
            value = access.read(row, first, column)
            for pixel, total in enumerate(sums):
                if 0 <= (tap := pixel + kernel // 2 - column * stride) < kernel:
                    _add_product(builder, value, taps[tap], total)
                    dtaps[tap] = multiply_add(builder, value, inputs[pixel], dtaps[tap])
        for dtap, at in zip(dtaps, places, strict=True):
            builder.store(dtap, at)
    access.write(dx, sums)
