"""ResNet-vd: a stem of three 3×3 convolutions, and shortcuts that pool before they project."""

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN
from ppcommon.layers.variants import DeformConvBN
from ppcommon.ops import maps
from ppcommon.ops.activation import LINEAR, RELU

_WIDTHS = (64, 128, 256, 512)


class Residual(nn.Layer):
    def __init__(self, branch: list[ConvBN], shortcut: ConvBN | None, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*branch)
        self.shortcut = shortcut
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        short = x
        if self.shortcut is not None:
            short = self.shortcut(maps.halve(x) if self.stride == 2 else x)
        return maps.add(self.branch(x), short, RELU)


def _branch(
    inputs: int, width: int, stride: int, bottleneck: bool, deformable: bool
) -> list[ConvBN]:
    if not bottleneck:
        return [ConvBN(inputs, width, 3, RELU, stride), ConvBN(width, width, 3, LINEAR)]
    spatial = (DeformConvBN if deformable else ConvBN)(width, width, 3, RELU, stride)
    return [ConvBN(inputs, width, 1, RELU), spatial, ConvBN(width, 4 * width, 1, LINEAR)]


class ResNetVd(nn.Layer):
    strides = (8, 16, 32)

    def __init__(self, depths: tuple[int, ...], bottleneck: bool, deformable: bool = False) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvBN(3, 32, 3, RELU, 2), ConvBN(32, 32, 3, RELU), ConvBN(32, 64, 3, RELU)
        )
        self.stages = nn.LayerList()
        inputs, widths = 64, [width * (4 if bottleneck else 1) for width in _WIDTHS]
        for width, outputs, depth in zip(_WIDTHS, widths, depths, strict=True):
            blocks = []
            for index in range(depth):
                stride = 2 if index == 0 and width != _WIDTHS[0] else 1
                branch = _branch(
                    inputs, width, stride, bottleneck, deformable and width == _WIDTHS[-1]
                )
                blocks.append(
                    Residual(branch, None if index else ConvBN(inputs, outputs, 1, LINEAR), stride)
                )
                inputs = outputs
            self.stages.append(nn.Sequential(*blocks))
        self.channels = widths[1:]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = maps.max_pool(self.stem(x), 3, 2)
        return [x := stage(x) for stage in self.stages][1:]
