"""DropBlock."""

import paddle
from paddle import Tensor

from ppcommon.ops.dispatch import op
from ppcommon.ops.maps import max_pool


@op()
def drop_block(x: Tensor, block: int = 3, keep: float = 0.9) -> Tensor:
    """Zero random squares of each channel of x [N, H, W, C], and rescale the rest. For training."""
    _, height, width, _ = x.shape
    centres = max(1, height - block + 1) * max(1, width - block + 1)
    chance = (1 - keep) / block**2 * height * width / centres
    with paddle.no_grad():
        kept = 1 - max_pool((paddle.rand(x.shape) < chance).astype("float32"), block, 1)
        factor = kept * (1 / kept.mean().clip(min=1e-6))
    return x * factor.astype(x.dtype)
