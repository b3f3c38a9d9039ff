"""PP-YOLO's ops, each against a slow and obvious version."""

import itertools

import numpy as np
import paddle
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_opening, map_coordinates
from scipy.special import expit

from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU
from ppcommon.ops.anchor_decoding import decode_anchors
from ppcommon.ops.boxes import best_iou
from ppcommon.ops.coord_conv import coord_conv
from ppcommon.ops.deform_conv import deform_conv
from ppcommon.ops.dispatch import stock_ops
from ppcommon.ops.drop_block import drop_block
from ppcommon.ops.nms import overlaps
from tests.fused import (
    assert_all_close,
    assert_fused_equals_stock,
    channels,
    seeds,
    shapes,
    value_and_gradients,
)


def test_deformable_convolution_samples_where_it_is_told(either_ops):
    random = np.random.default_rng(0)
    x, offsets, weight = (
        random.normal(size=s).astype("float32") for s in [(1, 5, 7, 2), (1, 3, 4, 27), (3, 2, 3, 3)]
    )
    expected = np.zeros((3, 4, 3))
    for row, column, tap, channel in itertools.product(range(3), range(4), range(9), range(2)):
        moves = offsets[0, row, column]
        place = [
            [2 * row - 1 + tap // 3 + moves[2 * tap]],
            [2 * column - 1 + tap % 3 + moves[2 * tap + 1]],
        ]
        sample = map_coordinates(x[0, :, :, channel], place, order=1, mode="grid-constant")
        expected[row, column] += (
            weight[:, channel, tap // 3, tap % 3] * sample * expit(moves[18 + tap])
        )
    ours = deform_conv(*map(paddle.to_tensor, (x, offsets, weight)), stride=2)
    np.testing.assert_allclose(ours.numpy()[0], expected, atol=1e-4)


@given(seeds, shapes, channels, st.sampled_from([1, 2]))
def test_fused_deformable_convolution(seed, shape, outputs, stride):
    offsets = (shape[0], -(-shape[1] // stride), -(-shape[2] // stride), 27)
    inputs = [shape, offsets, (outputs, shape[3], 3, 3)]
    assert_fused_equals_stock(lambda *tensors: deform_conv(*tensors, stride=stride), inputs, seed)


@given(seeds, shapes, channels, st.sampled_from([1, 3]), st.sampled_from([1, -0.5]))
def test_coord_conv_equals_concatenating_the_coordinates(seed, shape, outputs, kernel, end):
    def ours(*tensors):
        return coord_conv(*tensors, end=end)

    def obvious(x, weight, position):
        ys, xs = np.mgrid[: shape[1], : shape[2]]
        shares = np.stack([xs / max(shape[2] - 1, 1), ys / max(shape[1] - 1, 1)], axis=2)
        grid = (end + 1) * shares - 1
        grid = paddle.to_tensor(np.tile(grid, (shape[0], 1, 1, 1)).astype("float32"))
        return maps.conv(
            paddle.concat([x, grid], axis=3), paddle.concat([weight, position], axis=1)
        )

    inputs = [shape, (outputs, shape[3], kernel, kernel), (outputs, 2, kernel, kernel)]
    with stock_ops():
        assert_all_close(
            value_and_gradients(ours, inputs, seed),
            value_and_gradients(obvious, inputs, seed),
        )
    assert_fused_equals_stock(ours, inputs, seed)


def test_drop_block_drops_a_tenth_in_squares_and_keeps_the_mean(either_ops):
    paddle.seed(0)
    y = drop_block(paddle.ones([4, 20, 24, 16])).numpy()
    dropped = np.pad(y == 0, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="edge")
    assert 0.09 < (y == 0).mean() < 0.12
    np.testing.assert_array_equal(binary_opening(dropped, np.ones((1, 3, 3, 1))), dropped)
    np.testing.assert_allclose(y.mean(), 1, rtol=1e-4)


@given(seeds, st.booleans(), st.sampled_from([1, 1.05]))
def test_decoding(seed, iou_aware, alpha):
    random = np.random.default_rng(seed)
    outputs, quality = (random.normal(size=(2, 9, width)).astype("float32") for width in (8, 1))
    grid = random.uniform(1, 9, (9, 5)).astype("float32")
    middle = (grid[:, :2] + alpha * expit(outputs[..., :2]) - (alpha - 1) / 2) * grid[:, 2:3]
    half = np.exp(outputs[..., 2:4]) * grid[:, 3:] / 2
    confidence = expit(outputs[..., 4:5])
    confidence = confidence**0.6 * expit(quality) ** 0.4 if iou_aware else confidence
    expected = [
        np.concatenate([middle - half, middle + half], axis=2),
        confidence * expit(outputs[..., 5:]),
    ]
    arguments = (
        paddle.to_tensor(outputs),
        paddle.to_tensor(quality) if iou_aware else None,
        grid,
        alpha,
        0.4,
    )
    assert_all_close([tensor.numpy() for tensor in decode_anchors(*arguments)], expected)
    with stock_ops():
        assert_all_close([tensor.numpy() for tensor in decode_anchors(*arguments)], expected)


def test_best_iou(either_ops):
    boxes = (
        np.random.default_rng(0)
        .uniform(0, 20, (2, 45, 2, 2))
        .cumsum(axis=2)
        .reshape(2, 45, 4)
        .astype("float32")
    )
    ours = best_iou(paddle.to_tensor(boxes[:, :40]), paddle.to_tensor(boxes[:, 40:])).numpy()
    np.testing.assert_allclose(
        ours, [overlaps(b[:40], b[40:]).max(axis=1) for b in boxes], atol=1e-6
    )


@given(seeds, shapes, st.sampled_from([LINEAR, RELU, LEAKY, HSWISH]))
def test_residual_sum(seed, shape, activation):
    assert_fused_equals_stock(lambda a, b: maps.add(a, b, activation), [shape, shape], seed)


@given(seeds, shapes)
def test_halve_join_and_halves(seed, shape):
    even = (shape[0], 2 * shape[1], 2 * shape[2], 2 * shape[3])
    assert_fused_equals_stock(lambda x: maps.join([x, *maps.halves(x)[::-1]]), [even], seed)
    assert_fused_equals_stock(maps.halve, [even], seed)
