"""The heads: a tower of its own for each level, then class logits and box bins together."""

import math

import numpy as np
from paddle import Tensor, nn
from paddle.nn.initializer import Assign, Normal

from picodet.priors import BOX_CHANNELS
from ppcommon.layers.conv import BiasedConv, ConvBN, Separable
from ppcommon.ops import maps
from ppcommon.ops.activation import LINEAR, Activation

_RARE = -math.log(99)  # a first score of 0.01


class PicoHead(nn.Layer):
    box_bias = _RARE

    def __init__(
        self, width: int, depth: int, levels: int, classes: int, activation: Activation
    ) -> None:
        super().__init__()
        start = Normal(std=0.01)
        bias = Assign(np.array([_RARE] * classes + [self.box_bias] * BOX_CHANNELS, np.float32))
        self.towers = nn.LayerList()
        self.outputs = nn.LayerList()
        for _ in range(levels):
            units = [Separable(width, width, 5, activation, start=start) for _ in range(depth)]
            self.towers.append(nn.Sequential(*units))
            self.outputs.append(BiasedConv(width, classes + BOX_CHANNELS, start=start, bias=bias))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [
            output(tower(x))
            for tower, output, x in zip(self.towers, self.outputs, levels, strict=True)
        ]


class AlignedHead(PicoHead):
    """v2's head. It gates the tower's channels, and adds a last channel: the alignment logit."""

    box_bias = 0.0

    def __init__(
        self, width: int, depth: int, levels: int, classes: int, activation: Activation
    ) -> None:
        super().__init__(width, depth, levels, classes, activation)
        self.gates = nn.LayerList(
            [BiasedConv(width, width, start=Normal(std=0.001)) for _ in range(levels)]
        )
        self.mixes = nn.LayerList(
            [ConvBN(width, width, 1, activation, start=Normal(std=0.01)) for _ in range(levels)]
        )
        self.alignments = nn.LayerList(
            [
                nn.Sequential(ToOneChannel(width, 5, activation), ConvBN(1, 1, 1, LINEAR))
                for _ in range(levels)
            ]
        )

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        raw = []
        for index, x in enumerate(levels):
            tower = self.towers[index](x)
            gated = self.mixes[index](maps.gate(tower, self.gates[index](maps.global_mean(tower))))
            raw.append(maps.join([self.outputs[index](gated), self.alignments[index](tower)]))
        return raw


class ToOneChannel(ConvBN):
    def __init__(self, inputs: int, kernel: int, activation: Activation) -> None:
        super().__init__(inputs, 1, kernel, activation)

    def forward(self, x: Tensor) -> Tensor:
        return maps.conv_to_one(x, self.weight, norm=self.norm.state(), activation=self.activation)
