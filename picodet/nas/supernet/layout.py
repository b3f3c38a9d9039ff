"""The shapes of any child's tensors, and its size and work, without building it.

A block's shapes depend on its own ratio alone, so a few ordinary models show them all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import paddle

from picodet.backbones.esnet import STAGE_DEPTHS
from picodet.model import PicoDet
from picodet.nas.space import RATIOS, Child, Space
from ppcommon.graph.passes.channel_groups import wiring_of
from ppcommon.graph.tracer import trace

Shapes = dict[str, list[int]]
_BLOCKS = [
    f"backbone.stages.{stage}.{block}."
    for stage, depth in enumerate(STAGE_DEPTHS)
    for block in range(depth)
]


class Convolution(NamedTuple):
    name: str
    shape: list[int]
    pixels: int  # of its output


class Layout:
    def __init__(self, space: Space, classes: int) -> None:
        self.space, self.classes = space, classes
        self.wiring = wiring_of(trace(self.build(space.largest), space.largest.size, decoded=False))
        self._shapes_of = cache(self._read_shapes)

    def build(self, child: Child) -> PicoDet:
        return PicoDet(self.space.config(child), self.classes)

    def shapes(self, child: Child) -> Shapes:
        shapes = dict(self._shapes_of(RATIOS[-1], child.width, child.depth)[""])
        largest = self.space.largest
        for block, ratio in zip(_BLOCKS, child.ratios, strict=True):
            shapes |= self._shapes_of(ratio, largest.width, largest.depth)[block]
        return shapes

    def convolutions(self, child: Child) -> Iterator[Convolution]:
        for name, shape in self.shapes(child).items():
            if len(shape) == 4:
                stride = self.wiring[name].stride or max(child.size)
                height, width = (-(-side // stride) for side in child.size)
                yield Convolution(name, shape, height * width)

    def parameters(self, child: Child) -> int:
        return sum(map(math.prod, self.shapes(child).values()))

    def flops(self, child: Child) -> int:
        return 2 * sum(math.prod(conv.shape) * conv.pixels for conv in self.convolutions(child))

    def _read_shapes(self, ratio: float, width: int, depth: int) -> dict[str, Shapes]:
        """Of each block, and of the whole under the empty name."""
        child = replace(
            self.space.largest, ratios=(ratio,) * len(_BLOCKS), width=width, depth=depth
        )
        with paddle.LazyGuard():
            shapes = {name: tensor.shape for name, tensor in self.build(child).named_parameters()}
        return {
            part: {name: shape for name, shape in shapes.items() if name.startswith(part)}
            for part in ("", *_BLOCKS)
        }
