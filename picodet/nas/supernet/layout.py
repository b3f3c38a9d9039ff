"""The shapes of any child's tensors, without building it.

A block's shapes depend on its own ratio alone, so a few ordinary models show them all.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import paddle

from picodet.backbones.esnet import STAGE_DEPTHS
from picodet.model import PicoDet
from picodet.nas.child import Child
from picodet.nas.supernet.space import RATIOS, Space
from ppcommon.graph.passes import channel_groups
from ppcommon.graph.tracer import trace
from ppcommon.pruning.wiring import Convolution, wiring_of

Shapes = dict[str, list[int]]
_BLOCKS = [
    f"backbone.stages.{stage}.{block}."
    for stage, depth in enumerate(STAGE_DEPTHS)
    for block in range(depth)
]


class Layout:
    def __init__(self, space: Space, classes: int) -> None:
        self.space, self.classes = space, classes
        largest, size = self.build(space.largest), space.base.size
        self.wiring = channel_groups.wiring_of(trace(largest, size, decoded=False))
        self._convolutions = wiring_of(largest, size).convolutions
        self._shapes_of = cache(self._read_shapes)

    def build(self, child: Child) -> PicoDet:
        return PicoDet(child.config(self.space.base), self.classes)

    def shapes(self, child: Child) -> Shapes:
        shapes = dict(self._shapes_of(RATIOS[-1])[""])
        for block, ratio in zip(_BLOCKS, child.ratios, strict=True):
            shapes |= self._shapes_of(ratio)[block]
        return shapes

    def convolutions(self, child: Child) -> Iterator[tuple[Convolution, int, int]]:
        """Each with the numbers of its inputs and outputs in that child."""
        shapes = self.shapes(child)
        for name, convolution in self._convolutions.items():
            outputs, inputs = shapes[f"{name}.weight"][:2]
            yield convolution, outputs if convolution.depthwise else inputs, outputs

    def _read_shapes(self, ratio: float) -> dict[str, Shapes]:
        """Of each block, and of the whole under the empty name."""
        child = replace(self.space.largest, ratios=(ratio,) * len(_BLOCKS))
        with paddle.LazyGuard():
            shapes = {name: tensor.shape for name, tensor in self.build(child).named_parameters()}
        return {
            part: {name: shape for name, shape in shapes.items() if name.startswith(part)}
            for part in ("", *_BLOCKS)
        }
