"""`.pdiparams`: arrays one after another, with no names."""

import io
import math
import struct

import numpy as np
from paddle.base.proto.framework_pb2 import VarType

from ppcommon.arrays import Array, Weights
from ppcommon.weights.exported.program import Shape

_NUMBER_TYPES = {
    VarType.FP16: "<f2",
    VarType.FP32: "<f4",
    VarType.FP64: "<f8",
    VarType.INT32: "<i4",
    VarType.INT64: "<i8",
}
_HEADER = struct.Struct("<IQIi")  # a version, levels of detail, a version, the description's size


def parse_pdiparams(data: bytes, stored: dict[str, Shape]) -> Weights:
    """Paddle writes them in the order of their names. Failing that, the graph's own order is tried."""
    file, arrays = io.BytesIO(data), list[Array]()
    while file.tell() < len(data) and len(arrays) <= len(stored):
        arrays.append(_next_array(file))
    sizes = [array.size for array in arrays]
    for names in (sorted(stored), list(stored)):
        if sizes == [math.prod(stored[name]) for name in names]:
            return dict(zip(names, arrays, strict=True))
    raise ValueError(f"its arrays are not the {len(stored)} that the graph beside it declares")


def _next_array(file: io.BytesIO) -> Array:
    first, levels, second, length = _HEADER.unpack(_exactly(file, _HEADER.size))
    if first or levels or second:
        raise ValueError("it does not hold Paddle's arrays")
    description = VarType.TensorDesc.FromString(_exactly(file, length))
    if description.data_type not in _NUMBER_TYPES:
        raise ValueError("it holds a type of number that is not read")
    kind, shape = np.dtype(_NUMBER_TYPES[description.data_type]), tuple(description.dims)
    numbers = _exactly(file, math.prod(shape) * kind.itemsize)
    return np.frombuffer(numbers, kind).reshape(shape).astype(np.float32)


def _exactly(file: io.BytesIO, size: int) -> bytes:
    if len(data := file.read(size)) != size:
        raise ValueError("it is cut short")
    return data
