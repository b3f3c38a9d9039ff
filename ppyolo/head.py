"""The head: one 1×1 convolution for each level, and how to read its channels."""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np
from paddle import Tensor, nn
from paddle.nn.initializer import Assign

from ppcommon.arrays import Array
from ppcommon.layers.conv import BiasedConv
from ppcommon.layers.model import Grid, Outputs, grids_of
from ppcommon.ops import rows
from ppyolo.config import ANCHORS_PER_CELL, Head

BOX_FIELDS = ("x", "y", "width", "height")


def channel_meanings(classes: Sequence[Hashable], iou_aware: bool) -> list[tuple[int, Hashable]]:
    """Each channel's anchor and field. The IoU logits of all anchors come first."""
    fields = [*BOX_FIELDS, "objectness", *(("class", name) for name in classes)]
    anchors = range(ANCHORS_PER_CELL)
    quality: list[tuple[int, Hashable]] = [(anchor, "iou") for anchor in anchors if iou_aware]
    return quality + [(anchor, field) for anchor in anchors for field in fields]


class YoloHead(nn.Layer):
    def __init__(self, inputs: Sequence[int], classes: int, config: Head) -> None:
        super().__init__()
        odds = math.log(config.objectness_start / (1 - config.objectness_start))
        fields = channel_meanings(range(classes), config.iou_aware)
        bias = Assign(np.array([odds * (field == "objectness") for _, field in fields], np.float32))
        self.outputs = nn.LayerList([BiasedConv(width, len(fields), bias=bias) for width in inputs])

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [output(x) for output, x in zip(self.outputs, levels, strict=True)]


def anchor_rows(outputs: Outputs, iou_aware: bool) -> tuple[Tensor, Tensor | None]:
    """[N, P, 5 + K] and the IoU logits [N, P, 1], by level, row, column and anchor."""
    cells, quality = rows.from_maps([level.raw for level in outputs]), None
    if iou_aware:
        quality, cells = rows.split(cells, [ANCHORS_PER_CELL, cells.shape[2] - ANCHORS_PER_CELL])
        quality = rows.regroup(quality, 1)
    return rows.regroup(cells, cells.shape[2] // ANCHORS_PER_CELL), quality


def grid_of(outputs: Outputs, head: Head) -> Array:
    """[P, 5]: the column, row, stride, width and height of each of those rows."""
    return _grid(grids_of(outputs), head)


@lru_cache(maxsize=32)
def _grid(grids: tuple[Grid, ...], head: Head) -> Array:
    levels = []
    for (height, width, stride), own in zip(grids, np.array(head.anchors_by_level), strict=True):
        row, column, anchor = np.mgrid[:height, :width, :ANCHORS_PER_CELL].reshape(3, -1)
        levels.append(np.column_stack([column, row, np.full_like(row, stride), own[anchor]]))
    return np.concatenate(levels).astype(np.float32)
