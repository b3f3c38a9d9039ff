"""The two sides of a comparison: the CPU's fused ops, and Paddle's own on the device that is tried."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import paddle

from ppcommon.arrays import Array
from ppcommon.ops.dispatch import stock_ops


@contextmanager
def on(device: str) -> Iterator[None]:
    """Outside of this, the CPU computes as it does in training."""
    paddle.set_device(device)
    try:
        with stock_ops():
            yield
    finally:
        paddle.set_device("cpu")


def half_of(device: str) -> str:
    """A CPU has no float16 kernels, so there it only goes through the motions."""
    return "float32" if device == "cpu" else "float16"


def difference(found: Sequence[Array], expected: Sequence[Array]) -> float:
    """The largest among the pairs, as a share of the expected length. NaN if any is not finite."""
    shares = [
        np.linalg.norm(ours.astype(float) - theirs) / (np.linalg.norm(theirs) + 1e-12)
        for ours, theirs in zip(found, expected, strict=True)
    ]
    return float(np.max(shares, initial=0))


def seconds_of(work: Callable[[], object], budget: float) -> float:
    """The median. `work` must wait for its device. Its first run chooses kernels, and is not timed."""
    work()
    times: list[float] = []
    while not times or sum(times) < budget:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))
