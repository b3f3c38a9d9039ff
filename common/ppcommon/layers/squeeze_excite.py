"""Channel attention."""

from paddle import Tensor, nn

from ppcommon.layers.conv import BiasedConv
from ppcommon.ops import maps


class SqueezeExcite(nn.Layer):
    def __init__(self, channels: int, slope: float = 1 / 6) -> None:
        super().__init__()
        self.down = BiasedConv(channels, channels // 4)
        self.up = BiasedConv(channels // 4, channels)
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        down, up = self.down, self.up
        return maps.squeeze_excite(x, down.weight, down.bias, up.weight, up.bias, self.slope)
