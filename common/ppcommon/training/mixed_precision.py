"""Which ops a GPU trains in float16."""

import os
from contextlib import AbstractContextManager

import paddle

HALF_DEPTHWISE = "PPDETECTORS_HALF_DEPTHWISE"  # 0 keeps depthwise convolutions in float32


def mixed_precision(enabled: bool) -> AbstractContextManager[None]:
    """Paddle's own list lacks depthwise convolution, and would change precision around each one."""
    added = None if os.environ.get(HALF_DEPTHWISE) == "0" else {"depthwise_conv2d"}
    return paddle.amp.auto_cast(enabled, custom_white_list=added, dtype="float16")


def choose_gpu_batch_norm(amp: bool) -> None:
    """Without this flag, Paddle transposes each float16 map to NCHW and back around BatchNorm.

    It holds for the whole process, since the backward pass reads it too. Only GPU builds have it.
    """
    paddle.set_flags({"FLAGS_cudnn_batchnorm_spatial_persistent": amp})
