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
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


class _Vector(types.Type):
    pass


_vector = _Vector("float32x16")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(array.data, [args[1]]), _FLOATS.as_pointer())


def _repeat(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Every lane set to `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, args[0], _FLOATS)

    return _vector(types.float32), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _vector(array, types.intp), emit


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}f32.p0")
    return builder.call(function, operands)


def _write(builder: Any, address: Any, value: Any, count: Any, add: Any) -> None:
    lanes = builder.trunc(count, _INT)
    whole_vector = builder.icmp_signed(">=", lanes, _INT(LANES))
    with builder.if_else(whole_vector, likely=True) as (whole, part):
        with whole:
            total = builder.fadd(value, builder.load(address, align=4))
            builder.store(builder.select(add, total, value), address, align=4)
        with part:
            mask = builder.icmp_signed(
                "<", _INTS(list(range(LANES))), _repeat(builder, lanes, _INTS)
            )
            before = _call(builder, "llvm.masked.load", _FLOATS, address, _INT(4), mask, value)
            total = builder.select(add, builder.fadd(value, before), value)
            _call(builder, "llvm.masked.store", ir.VoidType(), total, address, _INT(4), mask)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """Write the first `count` lanes; all of them if `count` is larger."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _write(
            builder,
            _address(context, builder, signature, args),
            args[2],
            args[3],
            cgutils.false_bit,
        )

    return types.void(array, types.intp, _vector, types.intp), emit


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any, count: Any, add: Any) -> Any:
    """`store`; or, if `add`, add to what is there."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _write(builder, _address(context, builder, signature, args), *args[2:])

    return types.void(array, types.intp, _vector, types.intp, types.boolean), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, total: Any) -> Any:
    """a · b + total."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return _vector(_vector, _vector, _vector), emit


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return _vector(_vector, _vector, _vector, _vector), emit
