"""PP-LCNet: separable convolutions in a row, with no branches and no shuffles."""

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN, Separable
from ppcommon.layers.squeeze_excite import SqueezeExcite
from ppcommon.layers.widths import divisible
from ppcommon.ops.activation import HSWISH, Activation

# Each stage's width and its units' kernels. All stages but the first begin with stride 2.
_STAGES = ((32, (3,)), (64, (3, 3)), (128, (3, 3)), (256, (3, 5, 5, 5, 5, 5)), (512, (5, 5)))


class ExcitedSeparable(Separable):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, activation: Activation, stride: int
    ) -> None:
        super().__init__(inputs, outputs, kernel, activation, stride)
        self.excite = SqueezeExcite(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.excite(self.depthwise(x)))


class LCNet(nn.Layer):
    strides = (8, 16, 32)

    def __init__(self, scale: float) -> None:
        super().__init__()
        inputs, widths = (
            divisible(16 * scale, 8),
            [divisible(width * scale, 8) for width, _ in _STAGES],
        )
        self.stem = ConvBN(3, inputs, 3, HSWISH, stride=2)
        self.stages = nn.LayerList()
        for stage, (width, (_, kernels)) in enumerate(zip(widths, _STAGES, strict=True)):
            unit, units = ExcitedSeparable if stage == len(_STAGES) - 1 else Separable, []
            for index, kernel in enumerate(kernels):
                units.append(unit(inputs, width, kernel, HSWISH, 2 if stage and not index else 1))
                inputs = width
            self.stages.append(nn.Sequential(*units))
        self.channels = widths[2:]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        return [x := stage(x) for stage in self.stages][2:]
