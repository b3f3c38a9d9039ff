"""Channel attention."""

from paddle import Tensor, nn

from ppcommon.layers.conv import BiasedConv
from ppcommon.ops import maps


class SqueezeExcite(nn.Layer):
    def __init__(self, channels: int, slope: float = 1 / 6, hidden: int | None = None) -> None:
        super().__init__()
        hidden = hidden or channels // 4
        self.down = BiasedConv(channels, hidden)
        self.up = BiasedConv(hidden, channels)
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        return maps.squeeze_excite(x, *self.down.tensors(), *self.up.tensors(), self.slope)
