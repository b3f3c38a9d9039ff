"""Which anchor answers for each object, and what it should say. Built for a whole batch at once."""

from typing import NamedTuple

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import Tensor

from ppcommon.layers.model import Grid, Targets
from ppcommon.ops.constants import constant
from ppyolo.config import ANCHORS_PER_CELL, Anchor


class Positives(NamedTuple):
    """One slot for each object, [N, G, ...]."""

    rows: Tensor  # its anchor's, in `anchor_rows`
    weight: Tensor  # its mixup share; 0 for padding, and if a later object took the same anchor
    size_weight: Tensor  # 2 − its share of the picture
    centre: Tensor  # within its cell, from 0 to 1
    log_size: Tensor  # against the anchor's
    size: Tensor  # in cells
    class_bits: Tensor  # of every object on that anchor


def positives(
    targets: Targets, grids: tuple[Grid, ...], anchors: tuple[Anchor, ...], classes: int
) -> Positives:
    """Each object takes the anchor nearest to it in shape, in the cell that holds its centre."""
    near, far = targets.boxes[:, :, :2], targets.boxes[:, :, 2:]
    extent, table = (far - near).clip(min=1e-3), constant(_anchor_table(grids, anchors), near)
    common = paddle.minimum(extent.unsqueeze(2), table[:, :2]).prod(axis=3)
    area = extent.prod(axis=2)
    best = (common / (area.unsqueeze(2) + table[:, :2].prod(axis=1) - common)).argmax(axis=2)
    own = paddle.gather(table, best.flatten()).reshape([*best.shape, -1])
    stride, cells, first_row = own[:, :, 2:3], own[:, :, 3:5], own[:, :, 5]
    centre = (near + far) / 2 / stride
    cell = paddle.minimum(centre.floor(), cells - 1)
    rows = (first_row + (cell[:, :, 1] * cells[:, :, 0] + cell[:, :, 0]) * ANCHORS_PER_CELL).astype(
        "int64"
    )

    together = (
        (rows.unsqueeze(2) == rows.unsqueeze(1)) & (targets.weights > 0).unsqueeze(1)
    ).astype("float32")
    last = (paddle.triu(together, 1).sum(axis=2) == 0).astype("float32")
    return Positives(
        rows,
        targets.weights * last,
        2 - area / (grids[0][0] * grids[0][1] * grids[0][2] ** 2),
        centre - cell,
        (extent / own[:, :, :2]).log(),
        extent / stride,
        paddle.matmul(together, F.one_hot(targets.classes, classes)).clip(max=1),
    )


def _anchor_table(grids: tuple[Grid, ...], anchors: tuple[Anchor, ...]) -> np.ndarray:
    """For each anchor: width, height, stride, its level's columns and rows, and its first row."""
    table, start = np.zeros((len(anchors), 6), np.float32), 0
    table[:, :2] = anchors
    by_level = table.reshape(-1, ANCHORS_PER_CELL, 6)[::-1]
    for level, (height, width, stride) in zip(by_level, grids, strict=True):
        level[:, 2:5] = stride, width, height
        level[:, 5] = start + np.arange(ANCHORS_PER_CELL)
        start += ANCHORS_PER_CELL * height * width
    return table
