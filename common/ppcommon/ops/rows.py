"""Ops on per-prior rows [N, P, C], which is all that decoding needs beyond arithmetic."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.constants import constant
from ppcommon.ops.cpu import bins, channels
from ppcommon.ops.dispatch import op


@op()
def from_maps(maps: list[Tensor]) -> Tensor:
    """Every cell of every map [N, H, W, C] as one row, in the maps' order and row-major."""
    return paddle.concat([level.flatten(1, 2) for level in maps], axis=1)


@op()
def regroup(rows: Tensor, width: int) -> Tensor:
    """The same numbers in rows of `width`."""
    return rows.reshape([rows.shape[0], -1, width])


@op(channels.split)
def split(rows: Tensor, widths: list[int]) -> list[Tensor]:
    return paddle.split(rows, widths, axis=2)


@op()
def concat(parts: list[Tensor]) -> Tensor:
    return paddle.concat(parts, axis=2)


@op()
def sigmoid(rows: Tensor) -> Tensor:
    return F.sigmoid(rows)


@op()
def exp(rows: Tensor) -> Tensor:
    return rows.exp()


@op()
def at_most(rows: Tensor, limit: float) -> Tensor:
    return rows.clip(max=limit)


@op()
def power(rows: Tensor, exponent: float) -> Tensor:
    return rows.pow(exponent)


@op()
def affine(rows: Tensor, scale: Array, shift: Array) -> Tensor:
    """rows · scale + shift, with constants of shape [P, C]."""
    return rows * constant(scale, rows) + constant(shift, rows)


@op(bins.expectation)
def expectation(rows: Tensor) -> Tensor:
    """[N, P, bins] logits → [N, P, 1], the mean bin under their softmax."""
    numbers = paddle.arange(rows.shape[2], dtype=rows.dtype).unsqueeze(1)
    return paddle.matmul(F.softmax(rows, axis=2), numbers)


def take(rows: Tensor, index: Tensor) -> Tensor:
    """rows [N, P, ...] and index [N, M] → [N, M, ...]: each picture's chosen rows."""
    count, length = rows.shape[:2]
    flat = (index + paddle.arange(count).unsqueeze(1) * length).flatten()
    return paddle.gather(rows.flatten(0, 1), flat).reshape([*index.shape, *rows.shape[2:]])
