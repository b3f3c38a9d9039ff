"""How kernels are compiled, and the threads they run on."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (loaded before the thread pools are listed)
from threadpoolctl import ThreadpoolController

from ppcommon.ops.cpu.kernel_cache import cached_njit

# Sums may be reordered, but NaN and infinity must survive: the trainer looks for them.
_MATH = {"reassoc", "contract", "nsz", "arcp"}

# OpenMP's workers wake fastest, which counts with a thousand short kernels in a step.
if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]

# For kernels to pass to each other. Numba compiles a callee anew for each literal True or False.
YES, NO = np.True_, np.False_

_count = ContextVar("threads", default=0)
_pool_is_lost = False


def serial(function: Callable[..., Any], **more: bool) -> Any:
    return cached_njit(function, nogil=True, fastmath=_MATH, error_model="numpy", **more)


def parallel(function: Callable[..., Any]) -> Any:
    """A kernel for Python to call. Its `prange` is a plain loop on one thread, or with no pool."""
    on_pool = serial(function, parallel=True)

    @cache
    def alone() -> Any:
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ = f"{function.__qualname__}_alone"  # the cache goes by this name
        return serial(twin)

    def run(*arguments: Any) -> Any:
        return (alone() if _pool_is_lost or _count.get() == 1 else on_pool)(*arguments)

    return run


def _after_fork() -> None:
    """OpenMP's pool does not survive a fork, and Numba ends a child that touches it."""
    global _pool_is_lost
    with suppress(ValueError):  # no pool had been started
        _pool_is_lost = numba.threading_layer() == "omp"


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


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
