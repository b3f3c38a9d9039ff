"""The necks: a top-down and a bottom-up pass at one width."""

from collections.abc import Callable, Sequence

from paddle import Tensor, nn
from paddle.nn.initializer import KaimingUniform

from ppcommon.layers.conv import BiasedConv, ConvBN, Separable
from ppcommon.ops import maps
from ppcommon.ops.activation import Activation


def _pointwise(inputs: int, outputs: int, activation: Activation) -> ConvBN:
    return ConvBN(inputs, outputs, 1, activation, start=KaimingUniform())


def _separable(width: int, stride: int, activation: Activation) -> Separable:
    return Separable(width, width, 5, activation, stride, KaimingUniform())


class CrossStage(nn.Layer):
    """CSP-PAN's merge, from two joined maps of `width` channels each to one."""

    def __init__(self, width: int, activation: Activation) -> None:
        super().__init__()
        half = width // 2
        self.main = _pointwise(2 * width, half, activation)
        self.short = _pointwise(2 * width, half, activation)
        self.inner = _pointwise(half, half, activation)
        self.spatial = _separable(half, 1, activation)
        self.final = _pointwise(width, width, activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.final(maps.join([self.spatial(self.inner(self.main(x))), self.short(x)]))


def two_separables(width: int, activation: Activation) -> nn.Layer:
    """LCPAN's merge."""
    return nn.Sequential(
        *(Separable(2 * width, outputs, 5, activation) for outputs in (2 * width, width))
    )


class PathAggregation(nn.Layer):
    def __init__(
        self,
        inputs: Sequence[int],
        strides: Sequence[int],
        width: int,
        levels: int,
        activation: Activation,
        merge: Callable[[int, Activation], nn.Layer],
    ) -> None:
        super().__init__()
        self.laterals = nn.LayerList(
            [_pointwise(channels, width, activation) for channels in inputs]
        )
        self.top_down = nn.LayerList([merge(width, activation) for _ in inputs[1:]])
        self.downsamples = nn.LayerList([_separable(width, 2, activation) for _ in inputs[1:]])
        self.bottom_up = nn.LayerList([merge(width, activation) for _ in inputs[1:]])
        self.has_top = levels > len(inputs)
        self.strides = (*strides, 2 * strides[-1]) if self.has_top else tuple(strides)
        if self.has_top:
            self.top_of_lateral = _separable(width, 2, activation)
            self.top_of_output = _separable(width, 2, activation)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        laterals = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        downward = [laterals[-1]]
        for merge, finer in zip(self.top_down, laterals[-2::-1], strict=True):
            downward.append(merge(maps.join([maps.upsample(downward[-1]), finer])))
        levels = [downward.pop()]
        for shrink, merge in zip(self.downsamples, self.bottom_up, strict=True):
            levels.append(merge(maps.join([shrink(levels[-1]), downward.pop()])))
        if self.has_top:
            levels.append(
                maps.add(self.top_of_lateral(laterals[-1]), self.top_of_output(levels[-1]))
            )
        return levels


class PlainPan(nn.Layer):
    """The paper's starting point: resizing and adding, with no convolution after the laterals."""

    def __init__(self, inputs: Sequence[int], strides: Sequence[int], width: int) -> None:
        super().__init__()
        self.strides = tuple(strides)
        self.laterals = nn.LayerList([BiasedConv(channels, width) for channels in inputs])

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        levels = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        for index in reversed(range(len(levels) - 1)):
            levels[index] = maps.add(levels[index], maps.upsample_bilinear(levels[index + 1]))
        for index in range(1, len(levels)):  # bilinear halving is the mean of each 2×2 block
            levels[index] = maps.add(levels[index], maps.halve(levels[index - 1]))
        return levels
