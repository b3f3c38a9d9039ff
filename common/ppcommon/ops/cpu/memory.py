"""Arrays and tensors on each other's memory."""

import ctypes
import math

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Array

_CPU = paddle.CPUPlace()
_TYPES = {paddle.float32: "<f4", paddle.uint8: "|u1", paddle.int64: "<i8", paddle.bool: "|b1"}


class _Memory:
    """Keeps a tensor alive for as long as NumPy looks at its memory."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "data": (tensor.data_ptr(), False),
            "shape": tuple(tensor.shape),
            "typestr": _TYPES[tensor.dtype],
            "version": 3,
        }


def view(tensor: Tensor) -> Array:
    """A writable array on a CPU tensor's memory. DLPack's would be read-only."""
    # Tensor.contiguous works in place, hence the detached twin.
    return np.asarray(_Memory(tensor if tensor.is_contiguous() else tensor.detach().contiguous()))


def lasting_view(tensor: Tensor) -> Array:
    """`view`, remembered on a tensor that is read at every step."""
    place, array = getattr(tensor, "viewed", (None, None))
    if array is None or place != tensor.data_ptr():
        array = view(tensor.detach())  # the twin holds the memory, so its place is not reused
        if tensor.is_contiguous():
            tensor.viewed = tensor.data_ptr(), array
    return array


def wrap(array: Array) -> Tensor:
    """A tensor on a contiguous array's memory.

    This is paddle.from_dlpack without its argument parsing, which would be a twentieth of a step.
    """
    tensor = Tensor.__new__(Tensor)
    paddle.original_init(tensor, paddle.base.core.from_dlpack(array.__dlpack__()), _CPU)
    return tensor


def empty(*shape: int) -> Array:
    """Uninitialised float32 that starts on a cache line."""
    memory = np.empty(4 * math.prod(shape) + 64, np.uint8)
    place = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # NumPy's ways are slower
    return np.ndarray(shape, np.float32, memory, -place % 64)
