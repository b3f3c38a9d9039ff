"""The top-down neck. Each level has a body, whose output also feeds the next level, and a tip."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from paddle import Tensor, nn

from ppcommon.layers.conv import ConvBN
from ppcommon.layers.variants import CoordConvBN, DropBlock
from ppcommon.ops import maps
from ppcommon.ops.activation import LEAKY
from ppyolo.config import Neck


class PyramidPool(nn.Layer):
    """SPP: the map beside its maxima over 5, 9 and 13 pixels, projected back to its width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = ConvBN(4 * width, width, 1, LEAKY)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [x]
        for _ in range(3):  # a 5 of a 5 is a 9, and one more is a 13
            pooled.append(maps.max_pool(pooled[-1], 5, 1))
        return self.project(maps.join(pooled))


class Level(NamedTuple):
    body: list[tuple[str, nn.Layer]]
    tip: ConvBN
    width: int  # of the body's output
    handed_on: int  # the width that the next level gets


def _placed(config: Neck) -> Callable[..., ConvBN]:
    return partial(CoordConvBN, end=config.coord_end) if config.coord_conv else ConvBN


def _opening(level: int, inputs: int, config: Neck) -> list[tuple[str, nn.Layer]]:
    """What the lighter necks do before their first convolution."""
    pool = [("spp", PyramidPool(inputs))] if config.spp and level == 0 else []
    return [*pool, *[("drop", DropBlock())] * config.drop_block]


def _full(level: int, inputs: int, config: Neck) -> Level:
    width, placed = 512 >> level, _placed(config)
    body = [
        ("conv0", placed(inputs, width, 1, LEAKY)),
        ("conv1", ConvBN(width, 2 * width, 3, LEAKY)),
        ("conv2", placed(2 * width, width, 1, LEAKY)),
        ("conv3", ConvBN(width, 2 * width, 3, LEAKY)),
        ("route", placed(2 * width, width, 1, LEAKY)),
    ]
    if config.drop_block:
        body.insert(2 if level else 4, ("drop", DropBlock()))
    if config.spp and level == 0:
        body.insert(3, ("spp", PyramidPool(width)))
    return Level(body, placed(width, 2 * width, 3, LEAKY), width, width // 2)


def _short(level: int, inputs: int, config: Neck) -> Level:
    width, placed = 256 >> level, _placed(config)
    body = [*_opening(level, inputs, config), ("route", placed(inputs, width, 1, LEAKY))]
    return Level(body, placed(width, 2 * width, 3, LEAKY), width, width)


def _depthwise(level: int, inputs: int, config: Neck) -> Level:
    width = 160 - 32 * level
    body = [
        *_opening(level, inputs, config),
        ("conv0", ConvBN(inputs, width, 1, LEAKY)),
        ("conv1", ConvBN(width, None, 5, LEAKY)),
        ("conv2", ConvBN(width, width, 1, LEAKY)),
        ("route", ConvBN(width, None, 5, LEAKY)),
    ]
    return Level(body, ConvBN(width, width, 1, LEAKY), width, width)


_KINDS = {"full": _full, "short": _short, "depthwise": _depthwise}


class TopDown(nn.Layer):
    """Takes maps from fine to coarse, as backbones give them, and gives them from coarse to fine."""

    def __init__(self, inputs: Sequence[int], strides: Sequence[int], config: Neck) -> None:
        super().__init__()
        self.strides = tuple(reversed(strides))
        self.bodies, self.tips, self.transitions = nn.LayerList(), nn.LayerList(), nn.LayerList()
        self.channels, handed_on = [], 0
        for index, channels in enumerate(reversed(inputs)):
            level = _KINDS[config.kind](index, channels + handed_on, config)
            self.bodies.append(nn.Sequential(*level.body))
            self.tips.append(level.tip)
            self.channels.append(level.tip.weight.shape[0])
            handed_on = level.handed_on
            if index + 1 < len(inputs):
                self.transitions.append(ConvBN(level.width, handed_on, 1, LEAKY))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        route = self.bodies[0](features[-1])
        tips = [self.tips[0](route)]
        for index, transition in enumerate(self.transitions, 1):
            route = self.bodies[index](
                maps.join([maps.upsample(transition(route)), features[-1 - index]])
            )
            tips.append(self.tips[index](route))
        return tips
