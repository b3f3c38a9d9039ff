"""CSP-PAN: a top-down and a bottom-up pass at one width, and a fourth level on top."""

from collections.abc import Sequence

from paddle import Tensor, nn
from paddle.nn.initializer import KaimingUniform

from ppcommon.layers.conv import ConvBN, Separable
from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH


def _pointwise(inputs: int, outputs: int) -> ConvBN:
    return ConvBN(inputs, outputs, 1, HSWISH, start=KaimingUniform())


def _separable(width: int, stride: int) -> Separable:
    return Separable(width, width, 5, HSWISH, stride, KaimingUniform())


class CrossStage(nn.Layer):
    """From two joined maps of `width` channels each to one."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.main = _pointwise(2 * width, half)
        self.short = _pointwise(2 * width, half)
        self.inner = _pointwise(half, half)
        self.spatial = _separable(half, 1)
        self.final = _pointwise(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.final(maps.join([self.spatial(self.inner(self.main(x))), self.short(x)]))


class PathAggregation(nn.Layer):
    def __init__(self, inputs: Sequence[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.LayerList([_pointwise(channels, width) for channels in inputs])
        self.top_down = nn.LayerList([CrossStage(width) for _ in inputs[1:]])
        self.downsamples = nn.LayerList([_separable(width, 2) for _ in inputs[1:]])
        self.bottom_up = nn.LayerList([CrossStage(width) for _ in inputs[1:]])
        self.top_of_lateral = _separable(width, 2)
        self.top_of_output = _separable(width, 2)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        laterals = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        downward = [laterals[-1]]
        for merge, finer in zip(self.top_down, laterals[-2::-1], strict=True):
            downward.append(merge(maps.join([maps.upsample(downward[-1]), finer])))
        levels = [downward.pop()]
        for shrink, merge in zip(self.downsamples, self.bottom_up, strict=True):
            levels.append(merge(maps.join([shrink(levels[-1]), downward.pop()])))
        return [
            *levels,
            maps.add(self.top_of_lateral(laterals[-1]), self.top_of_output(levels[-1])),
        ]
