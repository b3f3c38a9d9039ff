"""CoordConv, without concatenating the coordinates to the map.

Convolution is linear, so their part is a term of its own. It is the same for every picture of a
batch, and comes from patches that are cached for each size.
"""

import paddle
from paddle import Tensor

from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.constants import constant
from ppcommon.ops.coordinates import coordinate_patches
from ppcommon.ops.cpu import convolution
from ppcommon.ops.dispatch import op
from ppcommon.ops.maps import activate, batch_norm, conv
from ppcommon.ops.norm import Norm


@op(convolution.coord_conv)
def coord_conv(
    x: Tensor,
    weight: Tensor,
    position: Tensor,
    *,
    end: float = 1.0,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    """A stride-1 convolution of x ‖ coordinates, whose kernel is `weight` ‖ `position` [out, 2, k, k]."""
    _, height, width, _ = x.shape
    patches = constant(coordinate_patches(height, width, weight.shape[2], end), x)
    term = paddle.matmul(patches, position.flatten(1), transpose_y=True)
    y = conv(x, weight) + term.reshape([1, height, width, -1])
    return activate(y, activation) if norm is None else batch_norm(y, norm, activation)
