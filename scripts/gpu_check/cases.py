"""A call of every op, on random inputs of the given shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import paddle
from paddle import Tensor

from picodet.assigners.simota import simota
from ppcommon.layers.model import PIXEL_MEAN, PIXEL_STD, Level, Targets
from ppcommon.layers.priors import priors_on_device
from ppcommon.ops import maps, rows
from ppcommon.ops.activation import HSWISH, LEAKY, RELU
from ppcommon.ops.anchor_decoding import decode_anchors
from ppcommon.ops.boxes import iou_matrix
from ppcommon.ops.coord_conv import coord_conv
from ppcommon.ops.deform_conv import deform_conv
from ppcommon.ops.drop_block import drop_block
from ppcommon.ops.losses import focal_background
from ppcommon.ops.norm import Norm
from ppcommon.ops.orthogonalise import orthogonalised
from ppcommon.ops.picking import picked
from ppcommon.ops.rounding import rounded


class Case(NamedTuple):
    call: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    has_gradient: bool = True


_WIDTH = 32
_MAP, _ROWS, _EACH = (2, 18, 22, _WIDTH), (2, 256, 8), (_WIDTH,)
_TABLE = np.random.default_rng(0).uniform(1, 9, _ROWS[1:]).astype(np.float32)


def _norm(weight: Tensor, bias: Tensor, training: bool = True, synchronised: bool = False) -> Norm:
    statistics = paddle.full(weight.shape, 0.2), paddle.full(weight.shape, 1.5)
    # Only a GPU has the synchronised kernel. It pools over one device here.
    return Norm(weight, bias, *statistics, training, synchronised and weight.place.is_gpu_place())


def _conv(kernel: int, stride: int, inputs: int = _WIDTH) -> Case:
    def call(x: Tensor, weight: Tensor, *affine: Tensor) -> Tensor:
        return maps.conv(x, weight, stride=stride, norm=_norm(*affine[:2]), activation=HSWISH)

    return Case(call, [_MAP, (_WIDTH, inputs, kernel, kernel), _EACH, _EACH])


def _batch_norm(**mode: bool) -> Case:
    return Case(
        lambda x, w, b: maps.batch_norm(x, _norm(w, b, **mode), LEAKY), [_MAP, _EACH, _EACH]
    )


def _drop_block(x: Tensor) -> Tensor:
    """Each device would draw other numbers."""
    drawn = np.random.default_rng(0).random(x.shape, np.float32)
    with patch.object(paddle, "rand", lambda _: paddle.to_tensor(drawn)):
        return drop_block(x)


def _boxes(centres: Tensor, sizes: Tensor) -> Tensor:
    return paddle.concat([centres - 4 - 12 * sizes.abs(), centres + 4 + 12 * sizes.abs()], axis=2)


def _simota(logits: Tensor, shifts: Tensor, sizes: Tensor, centres: Tensor) -> Tensor:
    cells = logits.reshape([2, 16, 16, -1])
    priors = priors_on_device([Level(cells, 8, cells)])
    classes = paddle.arange(6).reshape([2, 3])
    targets = Targets(_boxes(64 + 16 * centres, centres), classes, paddle.ones([2, 3]))
    boxes = _boxes(priors[:, :2] + 4 * shifts, sizes)
    return simota(logits, focal_background(logits, 8), boxes, priors, targets, 6.0, False)


# A name starts with its op's. These are the network's, and are also tried in mixed precision.
ON_MAPS = {
    "standardise": Case(
        lambda x: maps.standardise((x * 60 + 128).clip(0, 255).floor(), PIXEL_MEAN, PIXEL_STD),
        [(2, 8, 8, 3)],
        False,
    ),
    "conv 1x1": _conv(1, 1),
    "conv 3x3": _conv(3, 1),
    "conv 3x3, stride 2": _conv(3, 2),
    "conv depthwise 3x3": _conv(3, 1, 1),
    "conv depthwise 5x5": _conv(5, 1, 1),
    "conv depthwise 5x5, stride 2": _conv(5, 2, 1),
    "conv with a bias": Case(
        lambda x, w, b: maps.conv(x, w, bias=b), [_MAP, (27, _WIDTH, 1, 1), (27,)]
    ),
    "conv_to_one": Case(
        lambda x, k, w, b: maps.conv_to_one(x, k, norm=_norm(w, b), activation=HSWISH),
        [_MAP, (1, _WIDTH, 5, 5), (1,), (1,)],
    ),
    "coord_conv": Case(coord_conv, [_MAP, (16, _WIDTH, 3, 3), (16, 2, 3, 3)]),
    "deform_conv": Case(deform_conv, [_MAP, (*_MAP[:3], 27), (16, _WIDTH, 3, 3)]),
    "batch_norm": _batch_norm(),
    "batch_norm frozen": _batch_norm(training=False),
    "batch_norm synchronised": _batch_norm(synchronised=True),
    "activate": Case(partial(maps.activate, activation=HSWISH), [_MAP]),
    "add": Case(partial(maps.add, activation=RELU), [_MAP, _MAP]),
    "squeeze_excite": Case(
        partial(maps.squeeze_excite, slope=1 / 6),
        [_MAP, (8, _WIDTH, 1, 1), (8,), (_WIDTH, 8, 1, 1), _EACH],
    ),
    "hard_sigmoid": Case(partial(maps.hard_sigmoid, slope=0.2), [_MAP]),
    "gate": Case(maps.gate, [_MAP, (2, 1, 1, _WIDTH)]),
    "global_mean": Case(maps.global_mean, [_MAP]),
    "max_pool": Case(partial(maps.max_pool, kernel=5, stride=1), [_MAP]),
    "max_pool stride 2": Case(partial(maps.max_pool, kernel=3, stride=2), [_MAP]),
    "drop_block": Case(_drop_block, [_MAP]),
    "halve": Case(maps.halve, [_MAP]),
    "upsample": Case(maps.upsample, [_MAP]),
    "upsample_bilinear": Case(maps.upsample_bilinear, [_MAP]),
    "join": Case(lambda *parts: maps.join(list(parts)), [_MAP, _MAP]),
    "halves": Case(maps.halves, [_MAP]),
    "interleave": Case(maps.interleave, [_MAP, _MAP]),
}
# Decoding, the losses and the optimiser are always float32.
ON_ROWS = {
    "from_maps": Case(lambda *levels: rows.from_maps(list(levels)), [_MAP, (2, 9, 11, _WIDTH)]),
    "regroup": Case(partial(rows.regroup, width=4), [_ROWS]),
    "split": Case(partial(rows.split, widths=[3, 5]), [_ROWS]),
    "concat": Case(lambda *parts: rows.concat(list(parts)), [_ROWS, _ROWS]),
    "sigmoid": Case(rows.sigmoid, [_ROWS]),
    "exp": Case(rows.exp, [_ROWS]),
    "at_most": Case(partial(rows.at_most, limit=0.5), [_ROWS]),
    "power": Case(lambda x: rows.power(x.abs() + 0.1, 0.4), [_ROWS]),
    "affine": Case(partial(rows.affine, scale=_TABLE, shift=_TABLE[::-1]), [_ROWS]),
    "expectation": Case(rows.expectation, [_ROWS]),
    "focal_background": Case(partial(focal_background, classes=5), [_ROWS]),
    "decode_anchors": Case(
        lambda x, quality: decode_anchors(x, quality, _TABLE[:, :5].copy(), 1.05, 0.4),
        [_ROWS, (2, 256, 1)],
        False,
    ),
    "iou_matrix": Case(
        lambda a, b: iou_matrix(_boxes(9 * a, a), _boxes(9 * b, b)), [(2, 5, 2), (2, 256, 2)], False
    ),
    "simota": Case(_simota, [_ROWS, (2, 256, 2), (2, 256, 2), (2, 3, 2)], False),
    "orthogonalised": Case(orthogonalised, [(3, 24, 48)], False),
    "picked": Case(lambda x: picked(x, paddle.arange(90, 0, -3)), [(100,)], False),
    "rounded": Case(lambda x, step: rounded(x, step.abs() + 0.1, -8, 7), [_MAP, (1,)]),
}
