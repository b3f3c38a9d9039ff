"""SciPy's sgemm for Numba kernels. Unlike np.dot it can add to its output."""

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from ppcommon.arrays import Array
from ppcommon.ops.cpu.jit import serial

# Linked by name, because a kernel that holds an address cannot be cached.
llvmlite.binding.add_symbol(
    "ppcommon_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm")
)
_sgemm = types.ExternalFunction("ppcommon_sgemm", types.void(*[types.voidptr] * 13))
_PLAIN, _TRANSPOSED = ord("N"), ord("T")


@serial
def gemm(
    a: Array, a_transposed: bool, b: Array, b_transposed: bool, out: Array, keep: float
) -> None:
    """out = a @ b + keep · out on contiguous matrices, with either operand transposed first."""
    inner = a.shape[0] if a_transposed else a.shape[1]
    # BLAS is column-major, so it is asked for outᵀ = bᵀ aᵀ.
    modes = np.array(
        [_TRANSPOSED if b_transposed else _PLAIN, _TRANSPOSED if a_transposed else _PLAIN], np.uint8
    )
    sizes = np.array([out.shape[1], out.shape[0], inner, b.shape[1], a.shape[1]], np.int32)
    factors = np.array([1.0, keep], np.float32)
    _sgemm(
        modes.ctypes, modes[1:].ctypes, sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes,
        factors.ctypes, b.ctypes, sizes[3:].ctypes, a.ctypes, sizes[4:].ctypes,
        factors[1:].ctypes, out.ctypes, sizes.ctypes,
    )  # fmt: skip
