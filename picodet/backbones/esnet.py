"""ESNet: ShuffleNetV2 with squeeze-and-excitation, ghost blocks and searched widths."""

from collections.abc import Sequence

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN, Separable
from ppcommon.layers.squeeze_excite import SqueezeExcite
from ppcommon.layers.widths import divisible
from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH, LINEAR, Activation

STEM_WIDTH = 24
STAGE_DEPTHS = (3, 7, 3)


class DownBlock(nn.Layer):
    """Stride 2. Both branches read the whole input, and a separable convolution mixes them."""

    def __init__(self, inputs: int, inner: int, outputs: int, activation: Activation) -> None:
        super().__init__()
        self.left_depthwise = ConvBN(inputs, None, 3, LINEAR, stride=2)
        self.left_project = ConvBN(inputs, outputs // 2, 1, activation)
        self.expand = ConvBN(inputs, inner // 2, 1, activation)
        self.depthwise = ConvBN(inner // 2, None, 3, LINEAR, stride=2)
        self.excite = SqueezeExcite(inner // 2)
        self.project = ConvBN(inner // 2, outputs // 2, 1, activation)
        self.mix = Separable(outputs, outputs, 3, HSWISH)

    def forward(self, x: Tensor) -> Tensor:
        left = self.left_project(self.left_depthwise(x))
        right = self.project(self.excite(self.depthwise(self.expand(x))))
        return self.mix(maps.join([left, right]))


class GhostBlock(nn.Layer):
    """Stride 1. Half of the channels pass untouched."""

    def __init__(self, width: int, inner: int, activation: Activation) -> None:
        super().__init__()
        self.expand = ConvBN(width // 2, inner // 2, 1, activation)
        self.depthwise = ConvBN(inner // 2, None, 3, LINEAR)
        self.excite = SqueezeExcite(inner)
        self.project = ConvBN(inner, width // 2, 1, activation)

    def forward(self, x: Tensor) -> Tensor:
        kept, changed = maps.halves(x)
        changed = self.expand(changed)
        changed = self.excite(maps.join([changed, self.depthwise(changed)]))
        return maps.interleave(kept, self.project(changed))


class ESNet(nn.Layer):
    strides = (8, 16, 32)

    def __init__(
        self, scale: float, ratios: Sequence[float], activation: Activation = HSWISH
    ) -> None:
        super().__init__()
        self.channels = [divisible(width * scale, 16) for width in (128, 256, 512)]
        self.stem = ConvBN(3, STEM_WIDTH, 3, activation, stride=2)
        self.stages = nn.LayerList()
        inputs, remaining = STEM_WIDTH, iter(ratios)
        for width, depth in zip(self.channels, STAGE_DEPTHS, strict=True):
            first, *rest = (divisible(int(width * next(remaining)), 8) for _ in range(depth))
            blocks = [DownBlock(inputs, first, width, activation)]
            blocks += [GhostBlock(width, inner, activation) for inner in rest]
            self.stages.append(nn.Sequential(*blocks))
            inputs = width

    def forward(self, x: Tensor) -> list[Tensor]:
        x = maps.max_pool(self.stem(x), 3, 2)
        return [x := stage(x) for stage in self.stages]
