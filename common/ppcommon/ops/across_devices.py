"""Sums over the processes of a data-parallel run. With one process they do nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import paddle.distributed as dist
from paddle import Tensor

_alone = ContextVar("alone", default=False)


@contextmanager
def alone() -> Iterator[None]:
    """For work that the other processes take no part in."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def average(value: Tensor) -> Tensor:
    """The mean of `value` over all devices, outside the gradient. May reuse `value`'s memory."""
    value = value.detach()
    if _alone.get() or not dist.is_initialized():
        return value
    dist.all_reduce(value)
    return value / dist.get_world_size()
