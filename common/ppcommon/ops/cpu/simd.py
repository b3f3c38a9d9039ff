"""A vector of 16 floats for Numba kernels that must keep their sums in registers.

LLVM lowers it to whatever the CPU has: four NEON registers, two of AVX2 or one of AVX-512.
Indices are flat, into contiguous float32 arrays, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
FLOAT = 4  # bytes
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
INTS = ir.VectorType(_INT, LANES)
_MASKED = f"llvm.masked.{{}}.v{LANES}f32.p0"


class _Vector(types.Type):
    pass


VECTOR = _Vector("float32x16")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(array.data, [args[1]]), FLOATS.as_pointer())


def repeat(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, INTS([0] * LANES))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Every lane set to `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeat(builder, args[0], FLOATS)

    return VECTOR(types.float32), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return VECTOR(array, types.intp), emit


@intrinsic
def place(_: Any, array: Any, offset: Any) -> Any:
    """The address `offset` bytes into `array`. Numba frees an array after its last mention."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.add(builder.ptrtoint(data, args[1].type), args[1])

    return types.intp(array, types.intp), emit


def prefetch(builder: Any, place: Any) -> None:
    """Into the L2 cache. Any place will do: a prefetch never faults."""
    hints = map(_INT, (0, 2, 1))  # for reading, of middling use, data
    pointer = builder.inttoptr(place, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _mask(builder: Any, count: Any) -> Any:
    lanes = repeat(builder, builder.trunc(count, _INT), INTS)
    return builder.icmp_signed("<", INTS(list(range(LANES))), lanes)


def read_lanes(builder: Any, address: Any, count: Any) -> Any:
    operands = address, _INT(4), _mask(builder, count), FLOATS(None)
    return call(builder, _MASKED.format("load"), FLOATS, *operands)


def write_lanes(builder: Any, address: Any, value: Any, count: Any) -> None:
    operands = value, address, _INT(4), _mask(builder, count)
    call(builder, _MASKED.format("store"), ir.VoidType(), *operands)


def _if_whole(builder: Any, count: Any) -> Any:
    return builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True)


def read(builder: Any, address: Any, count: Any) -> Any:
    value = cgutils.alloca_once(builder, FLOATS)
    with _if_whole(builder, count) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), value)
        with part:
            builder.store(read_lanes(builder, address, count), value)
    return builder.load(value)


def write(builder: Any, address: Any, value: Any, count: Any) -> None:
    with _if_whole(builder, count) as (whole, part):
        with whole:
            builder.store(value, address, align=4)
        with part:
            write_lanes(builder, address, value, count)


@intrinsic
def load_some(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Read the first `count` lanes, or all if `count` is larger. The rest are zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return read(builder, _address(context, builder, signature, args), args[2])

    return VECTOR(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """Write the first `count` lanes; all of them if `count` is larger."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        write(builder, _address(context, builder, signature, args), args[2], args[3])

    return types.void(array, types.intp, VECTOR, types.intp), emit


def multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), total, flags=["contract"])


@intrinsic
def fma(_: Any, a: Any, b: Any, total: Any) -> Any:
    """a · b + total."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return multiply_add(builder, *args)

    return VECTOR(VECTOR, VECTOR, VECTOR), emit


@intrinsic
def times(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(*args)

    return VECTOR(VECTOR, VECTOR), emit


@intrinsic
def pair(_: Any, a: Any, b: Any) -> Any:
    """Both rounded to bfloat16, and held in the two halves of each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low, high = (builder.add(builder.bitcast(each, INTS), INTS(0x8000)) for each in args)
        both = builder.or_(builder.lshr(low, INTS(16)), builder.and_(high, INTS(-0x10000)))
        return builder.bitcast(both, FLOATS)

    return VECTOR(VECTOR, VECTOR), emit


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return VECTOR(VECTOR, VECTOR, VECTOR, VECTOR), emit
