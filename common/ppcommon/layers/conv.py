"""The convolution layers that every network is built from."""

from typing import Any

import paddle
from paddle import Tensor, nn
from paddle.nn.initializer import Constant, Normal

from ppcommon.ops import maps
from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.norm import Norm


class BatchNorm(nn.Layer):
    """Holds the state; the op that uses it is fused with the convolution before it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = self.create_parameter([channels], default_initializer=Constant(1.0))
        self.bias = self.create_parameter([channels], default_initializer=Constant(0.0))
        self.register_buffer("mean", paddle.zeros([channels]))
        self.register_buffer("variance", paddle.ones([channels]))
        self.synchronised = False

    def state(self) -> Norm:
        # Paddle's search for four attributes would be a hundredth of a narrow model's step.
        own, kept = self._parameters, self._buffers
        tensors = own["weight"], own["bias"], kept["mean"], kept["variance"]
        return Norm(*tensors, self.training, self.synchronised)


def statistics_of(layer: nn.Layer) -> list[Tensor]:
    """The running means and variances inside `layer`. Its other buffers are not statistics."""
    norms = [each for each in layer.sublayers(include_self=True) if isinstance(each, BatchNorm)]
    return [tensor for norm in norms for tensor in (norm.mean, norm.variance)]


class ConvBN(nn.Layer):
    """Convolution, BatchNorm and activation. `outputs=None` makes it depthwise."""

    def __init__(
        self,
        inputs: int,
        outputs: int | None,
        kernel: int,
        activation: Activation,
        stride: int = 1,
        start: Any = None,
    ) -> None:
        super().__init__()
        shape = (
            [inputs, 1, kernel, kernel] if outputs is None else [outputs, inputs, kernel, kernel]
        )
        self.weight = self.create_parameter(shape, default_initializer=start or _he_normal(shape))
        self.norm = BatchNorm(shape[0])
        self.stride = stride
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        norm = self.norm.state()
        return maps.conv(x, self.weight, stride=self.stride, norm=norm, activation=self.activation)


class BiasedConv(nn.Layer):
    """A dense convolution with a bias, and neither BatchNorm nor activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        start: Any = None,
        bias: Any = None,
    ) -> None:
        super().__init__()
        shape = [outputs, inputs, kernel, kernel]
        self.weight = self.create_parameter(shape, default_initializer=start or _he_normal(shape))
        self.bias = self.create_parameter([outputs], default_initializer=bias or Constant(0.0))
        self.stride = stride

    def tensors(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias, for an op that runs this layer as a part of itself."""
        return self.weight, self.bias

    def forward(self, x: Tensor, activation: Activation = LINEAR) -> Tensor:
        return maps.conv(x, self.weight, stride=self.stride, bias=self.bias, activation=activation)


class Separable(nn.Layer):
    """A depthwise convolution, which carries the stride, then a pointwise one."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        activation: Activation,
        stride: int = 1,
        start: Any = None,
    ) -> None:
        super().__init__()
        self.depthwise = ConvBN(inputs, None, kernel, activation, stride, start)
        self.pointwise = ConvBN(inputs, outputs, 1, activation, start=start)

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.depthwise(x))


def _he_normal(shape: list[int]) -> Normal:
    return Normal(std=(2 / (shape[1] * shape[2] * shape[3])) ** 0.5)
