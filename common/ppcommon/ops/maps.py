"""Ops on feature maps [N, H, W, C]. Kernels keep Paddle's [out, in / groups, k, k] layout."""

from collections.abc import Callable, Sequence
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.constants import constant
from ppcommon.ops.cpu import channels, convolution, excite, pooling, tape
from ppcommon.ops.dispatch import op
from ppcommon.ops.norm import EPSILON, MOMENTUM, Norm


@op(tape.taped)
def at_once(x: Tensor, network: Callable[[Tensor], Any]) -> Any:
    """`network(x)`, which only uses ops. On a CPU, none but its outputs is ever a tensor."""
    return network(x)


@op(channels.standardise)
def standardise(pixels: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """(pixels − mean) / std per channel, as float32."""
    return (pixels.astype("float32") - constant(mean, pixels)) / constant(std, pixels)


@op(convolution.conv)
def conv(
    x: Tensor,
    weight: Tensor,
    *,
    stride: int = 1,
    bias: Tensor | None = None,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    """A dense or depthwise convolution padded by k // 2, then a bias or BatchNorm, activated."""
    groups = x.shape[3] // weight.shape[1]
    settings = weight, bias, stride, weight.shape[2] // 2
    if groups > 1 and stride > 1:
        # cuDNN takes only stride 1. In float16, Paddle's own kernel would also sum in float16.
        with paddle.amp.auto_cast(enable=False):
            x = F.conv2d(x.astype(weight.dtype), *settings, groups=groups, data_format="NHWC")
    else:
        x = F.conv2d(x, *settings, groups=groups, data_format="NHWC")
    return activate(x, activation) if norm is None else batch_norm(x, norm, activation)


@op()
def conv_to_one(x: Tensor, weight: Tensor, *, norm: Norm, activation: Activation) -> Tensor:
    """`conv` with one output, as a depthwise one and a sum: a product with one column idles a CPU."""
    _, channels, kernel, _ = weight.shape
    each = conv(x, weight.reshape([channels, 1, kernel, kernel]))
    return conv(each, paddle.ones([1, channels, 1, 1]), norm=norm, activation=activation)


@op(convolution.batch_norm)
def batch_norm(x: Tensor, norm: Norm, activation: Activation = LINEAR) -> Tensor:
    state = (norm.mean, norm.variance, norm.weight, norm.bias)
    if norm.training and norm.synchronised:
        # The call that paddle.nn.SyncBatchNorm makes; it has no functional form.
        x = paddle._C_ops.sync_batch_norm_(
            x, *state, False, MOMENTUM, EPSILON, "NHWC", False, False
        )[0]
    else:
        x = F.batch_norm(x, *state, norm.training, MOMENTUM, EPSILON, "NHWC")
    return activate(x, activation)


@op()
def activate(x: Tensor, activation: Activation) -> Tensor:
    match activation.kind:
        case "linear":
            return x
        case "relu":
            return F.relu(x)
        case "leaky":
            return F.leaky_relu(x, activation.slope)
        case "hswish":
            return F.hardswish(x)
    raise ValueError(f"There is no activation '{activation.kind}'.")


@op(convolution.add)
def add(a: Tensor, b: Tensor, activation: Activation = LINEAR) -> Tensor:
    """The sum of two maps of one shape, activated."""
    return activate(a + b, activation)


@op(excite.squeeze_excite)
def squeeze_excite(
    x: Tensor, down: Tensor, down_bias: Tensor, up: Tensor, up_bias: Tensor, slope: float
) -> Tensor:
    """Scale each channel by clip(slope · g + 0.5, 0, 1), g being two 1×1 layers on the means."""
    hidden = conv(global_mean(x), down, bias=down_bias, activation=Activation("relu"))
    return x * hard_sigmoid(conv(hidden, up, bias=up_bias), slope)


@op()
def hard_sigmoid(x: Tensor, slope: float) -> Tensor:
    return F.hardsigmoid(x, slope, 0.5)


@op(excite.gate)
def gate(x: Tensor, logits: Tensor) -> Tensor:
    """Scale each channel by the sigmoid of `logits` [N, 1, 1, C]."""
    return x * F.sigmoid(logits)


@op(excite.global_mean)
def global_mean(x: Tensor) -> Tensor:
    """[N, H, W, C] → [N, 1, 1, C]."""
    return x.mean(axis=[1, 2], keepdim=True)


@op(pooling.max_pool)
def max_pool(x: Tensor, kernel: int, stride: int) -> Tensor:
    """Padded by kernel // 2."""
    return F.max_pool2d(x, kernel, stride, kernel // 2, data_format="NHWC")


@op(pooling.halve)
def halve(x: Tensor) -> Tensor:
    """The mean of each 2×2 block, of a map with even sides."""
    return F.avg_pool2d(x, 2, 2, data_format="NHWC")


@op(pooling.upsample)
def upsample(x: Tensor) -> Tensor:
    """Nearest neighbour, to twice the height and width."""
    return F.interpolate(x, scale_factor=2, mode="nearest", data_format="NHWC")


@op()
def upsample_bilinear(x: Tensor) -> Tensor:
    """To twice the height and width, with pixels' centres aligned and not their corners."""
    return F.interpolate(x, scale_factor=2, mode="bilinear", data_format="NHWC")


@op(channels.join)
def join(maps: list[Tensor]) -> Tensor:
    """Concatenate channels."""
    return paddle.concat(maps, axis=3)


@op(channels.halves)
def halves(x: Tensor) -> list[Tensor]:
    """The first and second half of the channels."""
    return paddle.split(x, 2, axis=3)


@op(channels.interleave)
def interleave(even: Tensor, odd: Tensor) -> Tensor:
    """Concatenation and channel shuffle in one: output 2i is even[i], and 2i + 1 is odd[i]."""
    return paddle.stack([even, odd], axis=4).flatten(3)
