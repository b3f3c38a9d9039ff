"""Deformable convolution v2."""

import paddle.nn.functional as F
from paddle import Tensor
from paddle.vision.ops import deform_conv2d

from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.cpu import deformable
from ppcommon.ops.dispatch import op
from ppcommon.ops.maps import activate, batch_norm
from ppcommon.ops.norm import Norm


@op(deformable.deform_conv)
def deform_conv(
    x: Tensor,
    offsets: Tensor,
    weight: Tensor,
    *,
    stride: int = 1,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    """A convolution whose taps are moved and weighted, for each output pixel, by `offsets`.

    `offsets` is [N, H', W', 3·k²]: Δy and Δx of each tap in turn, then each tap's mask logit.
    Sampling is bilinear, with zeros outside the map.
    """
    kernel = weight.shape[2]
    # Paddle's op is NCHW, and float32 even under mixed precision.
    planes, moves = (t.astype("float32").transpose([0, 3, 1, 2]) for t in (x, offsets))
    shifts, logits = moves[:, : 2 * kernel**2], moves[:, 2 * kernel**2 :]
    y = deform_conv2d(planes, shifts, weight, None, stride, kernel // 2, mask=F.sigmoid(logits))
    y = y.transpose([0, 2, 3, 1])
    return activate(y, activation) if norm is None else batch_norm(y, norm, activation)
