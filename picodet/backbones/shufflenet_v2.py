"""ShuffleNetV2 at width 1, without its final 1×1 convolution."""

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN
from ppcommon.ops import maps
from ppcommon.ops.activation import LINEAR, Activation

_STEM_WIDTH = 24
_STAGES = ((116, 4), (232, 8), (464, 4))  # width and blocks


class ShuffleBlock(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int, activation: Activation) -> None:
        super().__init__()
        half = outputs // 2
        self.stride = stride
        if stride == 2:
            self.left_depthwise = ConvBN(inputs, None, 3, LINEAR, stride)
            self.left_project = ConvBN(inputs, half, 1, activation)
        self.expand = ConvBN(inputs if stride == 2 else half, half, 1, activation)
        self.depthwise = ConvBN(half, None, 3, LINEAR, stride)
        self.project = ConvBN(half, half, 1, activation)

    def forward(self, x: Tensor) -> Tensor:
        left, right = (
            (self.left_project(self.left_depthwise(x)), x) if self.stride == 2 else maps.halves(x)
        )
        return maps.interleave(left, self.project(self.depthwise(self.expand(right))))


class ShuffleNetV2(nn.Layer):
    strides = (8, 16, 32)

    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.channels = [width for width, _ in _STAGES]
        self.stem = ConvBN(3, _STEM_WIDTH, 3, activation, stride=2)
        self.stages = nn.LayerList()
        for inputs, (width, depth) in zip([_STEM_WIDTH, *self.channels], _STAGES, strict=False):
            rest = [ShuffleBlock(width, width, 1, activation) for _ in range(depth - 1)]
            self.stages.append(nn.Sequential(ShuffleBlock(inputs, width, 2, activation), *rest))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = maps.max_pool(self.stem(x), 3, 2)
        return [x := stage(x) for stage in self.stages]
