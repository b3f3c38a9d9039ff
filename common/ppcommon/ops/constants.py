"""Constants that stay on their device. A copy from the host makes it wait for the GPU."""

from functools import lru_cache

import numpy as np
import paddle
from numpy.typing import ArrayLike
from paddle import Tensor


def constant(values: ArrayLike, beside: Tensor) -> Tensor:
    """`values` as float32 on `beside`'s device, copied there once. It is shared: never change it."""
    array, place = np.asarray(values, np.float32), beside.place
    gpu = place.gpu_device_id() if place.is_gpu_place() else None
    return _copied(array.tobytes(), array.shape, gpu)


@lru_cache(maxsize=256)  # PP-YOLO trains at ten sizes, with up to a dozen constants for each
def _copied(data: bytes, shape: tuple[int, ...], gpu: int | None) -> Tensor:
    place = paddle.CPUPlace() if gpu is None else paddle.CUDAPlace(gpu)
    return paddle.to_tensor(np.frombuffer(data, np.float32).reshape(shape), place=place)
