"""Darknet53, YOLOv3's own backbone."""

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN
from ppcommon.ops import maps
from ppcommon.ops.activation import LEAKY

_STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # width and residual units


class Unit(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            ConvBN(width, width // 2, 1, LEAKY), ConvBN(width // 2, width, 3, LEAKY)
        )

    def forward(self, x: Tensor) -> Tensor:
        return maps.add(x, self.branch(x))


class Darknet53(nn.Layer):
    strides = (8, 16, 32)

    def __init__(self) -> None:
        super().__init__()
        self.stem = ConvBN(3, 32, 3, LEAKY)
        self.stages = nn.LayerList()
        for width, depth in _STAGES:
            units = [Unit(width) for _ in range(depth)]
            self.stages.append(nn.Sequential(ConvBN(width // 2, width, 3, LEAKY, stride=2), *units))
        self.channels = [width for width, _ in _STAGES[2:]]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        return [x := stage(x) for stage in self.stages][2:]
