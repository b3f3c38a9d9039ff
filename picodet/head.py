"""The head: a tower of its own for each level, then class logits and box bins together."""

import math

from paddle import Tensor, nn
from paddle.nn.initializer import Constant, Normal

from picodet.priors import BOX_CHANNELS
from ppcommon.layers.conv import BiasedConv, Separable
from ppcommon.ops.activation import HSWISH


class PicoHead(nn.Layer):
    def __init__(self, width: int, depth: int, levels: int, classes: int) -> None:
        super().__init__()
        start, rare = Normal(std=0.01), Constant(-math.log(99))
        self.towers = nn.LayerList()
        self.outputs = nn.LayerList()
        for _ in range(levels):
            units = [Separable(width, width, 5, HSWISH, start=start) for _ in range(depth)]
            self.towers.append(nn.Sequential(*units))
            self.outputs.append(BiasedConv(width, classes + BOX_CHANNELS, start=start, bias=rare))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        parts = zip(self.towers, self.outputs, levels, strict=True)
        return [output(tower(x)) for tower, output, x in parts]
