"""ConvBN with something added: moving taps, or a sense of position. And DropBlock."""

from paddle import Tensor, nn
from paddle.nn.initializer import Constant, Normal

from ppcommon.layers.conv import BiasedConv, ConvBN
from ppcommon.ops.activation import Activation
from ppcommon.ops.coord_conv import coord_conv
from ppcommon.ops.deform_conv import deform_conv
from ppcommon.ops.drop_block import drop_block


class DeformConvBN(ConvBN):
    """It starts as a plain convolution at half strength, which BatchNorm undoes."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, activation: Activation, stride: int = 1
    ) -> None:
        super().__init__(inputs, outputs, kernel, activation, stride)
        self.offsets = BiasedConv(inputs, 3 * kernel**2, kernel, stride, start=Constant(0.0))

    def forward(self, x: Tensor) -> Tensor:
        norm = self.norm.state()
        return deform_conv(
            x,
            self.offsets(x),
            self.weight,
            stride=self.stride,
            norm=norm,
            activation=self.activation,
        )


class CoordConvBN(ConvBN):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, activation: Activation, end: float = 1.0
    ) -> None:
        start = Normal(std=(2 / ((inputs + 2) * kernel**2)) ** 0.5)
        super().__init__(inputs, outputs, kernel, activation, start=start)
        self.position = self.create_parameter(
            [outputs, 2, kernel, kernel], default_initializer=start
        )
        self.end = end  # of the coordinates, which start at −1

    def forward(self, x: Tensor) -> Tensor:
        return coord_conv(
            x,
            self.weight,
            self.position,
            end=self.end,
            norm=self.norm.state(),
            activation=self.activation,
        )


class DropBlock(nn.Layer):
    enabled = True

    def forward(self, x: Tensor) -> Tensor:
        return drop_block(x) if self.training and self.enabled else x
