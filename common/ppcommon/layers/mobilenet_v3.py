"""MobileNetV3, large or small, as PaddleDetection has it; or the large one as timm does.

timm's first block has no expansion, and its SE has rounded widths and hswish's gentler gate.
"""

from typing import NamedTuple

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN
from ppcommon.layers.squeeze_excite import SqueezeExcite
from ppcommon.layers.widths import divisible
from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH, LINEAR, RELU, Activation


class Layout(NamedTuple):
    blocks: tuple[tuple[int, int, int, int], ...]  # kernel, expanded width, output width and stride
    excited: tuple[int, ...]
    first_hswish: int
    outputs: tuple[int, ...]


LARGE = Layout(
    (
        *((3, 16, 16, 1), (3, 64, 24, 2), (3, 72, 24, 1)),
        *((5, 72, 40, 2), (5, 120, 40, 1), (5, 120, 40, 1)),
        *((3, 240, 80, 2), (3, 200, 80, 1), (3, 184, 80, 1), (3, 184, 80, 1)),
        *((3, 480, 112, 1), (3, 672, 112, 1)),
        *((5, 672, 160, 2), (5, 960, 160, 1), (5, 960, 160, 1)),
    ),
    excited=(3, 4, 5, 10, 11, 12, 13, 14),
    first_hswish=6,
    outputs=(5, 11, 14),
)
SMALL = Layout(
    (
        *((3, 16, 16, 2), (3, 72, 24, 2), (3, 88, 24, 1)),
        *((5, 96, 40, 2), (5, 240, 40, 1), (5, 240, 40, 1), (5, 120, 48, 1), (5, 144, 48, 1)),
        *((5, 288, 96, 2), (5, 576, 96, 1), (5, 576, 96, 1)),
    ),
    excited=(0, 3, 4, 5, 6, 7, 8, 9, 10),
    first_hswish=3,
    outputs=(2, 7, 10),
)
_GATE_SLOPE = 0.2  # its SE gate is steeper than hswish's


class InvertedResidual(nn.Layer):
    def __init__(
        self,
        widths: tuple[int, int, int],
        kernel: int,
        stride: int,
        excited: bool,
        activation: Activation,
        timm: bool,
    ) -> None:
        super().__init__()
        inputs, expanded, outputs = widths
        self.expand = (
            nn.Identity()
            if timm and inputs == expanded
            else ConvBN(inputs, expanded, 1, activation)
        )
        self.depthwise = ConvBN(expanded, None, kernel, activation, stride)
        slope, hidden = (1 / 6, divisible(expanded / 4, 8)) if timm else (_GATE_SLOPE, None)
        self.excite = SqueezeExcite(expanded, slope, hidden) if excited else nn.Identity()
        self.project = ConvBN(expanded, outputs, 1, LINEAR)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.project(self.excite(self.depthwise(self.expand(x))))
        return maps.add(x, y) if self.residual else y


class MobileNetV3(nn.Layer):
    strides = (8, 16, 32)

    def __init__(self, scale: float, layout: Layout = LARGE, timm: bool = False) -> None:
        super().__init__()
        inputs = divisible(16 * scale, 8)
        self.stem = ConvBN(3, inputs, 3, HSWISH, stride=2)
        self.blocks = nn.LayerList()
        for index, (kernel, expanded, outputs, stride) in enumerate(layout.blocks):
            widths = inputs, divisible(expanded * scale, 8), divisible(outputs * scale, 8)
            activation = HSWISH if index >= layout.first_hswish else RELU
            self.blocks.append(
                InvertedResidual(widths, kernel, stride, index in layout.excited, activation, timm)
            )
            inputs = widths[2]
        self.outputs = layout.outputs
        self.channels = [divisible(layout.blocks[index][2] * scale, 8) for index in self.outputs]

    def forward(self, x: Tensor) -> list[Tensor]:
        x, outputs = self.stem(x), []
        for index, block in enumerate(self.blocks):
            x = block(x)
            outputs += [x] if index in self.outputs else []
        return outputs
