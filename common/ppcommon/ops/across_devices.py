"""Sums over the processes of a data-parallel run. With one process they do nothing."""

import paddle.distributed as dist
from paddle import Tensor


def average(value: Tensor) -> Tensor:
    """The mean of `value` over all devices, outside the gradient. May reuse `value`'s memory."""
    value = value.detach()
    if not dist.is_initialized():
        return value
    dist.all_reduce(value)
    return value / dist.get_world_size()
