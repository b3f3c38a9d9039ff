"""How kernels are compiled, and the threads they run on."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numba
import scipy.linalg.cython_blas  # noqa: F401  (loaded before the thread pools are listed)
from threadpoolctl import ThreadpoolController

# Sums may be reordered, but NaN and infinity must survive: the trainer looks for them.
_MATH = {"reassoc", "contract", "nsz", "arcp"}
serial = numba.njit(cache=True, nogil=True, fastmath=_MATH, error_model="numpy")
parallel = numba.njit(cache=True, nogil=True, fastmath=_MATH, error_model="numpy", parallel=True)

# OpenMP's workers wake fastest, which counts with a thousand short kernels in a step.
if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]

_count = ContextVar("threads", default=0)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Run kernels on `count` threads. Each calls BLAS alone, so two pools never compete."""
    _reuse_freed_memory()
    before = numba.get_num_threads()
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    token = _count.set(numba.get_num_threads())
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _count.reset(token)
        numba.set_num_threads(before)


def thread_count() -> int:
    """Remembered, because Numba takes two locks to answer, and is asked for every kernel."""
    return _count.get() or numba.get_num_threads()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _reuse_freed_memory() -> None:
    """glibc unmaps large blocks when they are freed; faulting them in again outcosts a kernel."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**31 - 1)
