import numpy as np
import paddle
import pytest

from ppcommon.ops.harm import harm

BOXES = np.float32([[[0, 0, 8, 24], [5, 5, 9, 9]]])
SCORES = np.float32([[[0.5, 0.1], [0, 0]]])
MOVED = BOXES + np.float32([-2, 0, 0, 8]), SCORES + np.float32([0.1, -0.2])


def test_only_likely_boxes_count_and_by_their_size():
    assert harm((BOXES, SCORES), MOVED) == pytest.approx((2 * 0.05, 0.25 * (0.5**2 + 1**2)))


def test_tensors_give_the_same_with_a_gradient():
    boxes, scores = (paddle.to_tensor(each, stop_gradient=False) for each in MOVED)
    parts = harm((paddle.to_tensor(BOXES), paddle.to_tensor(SCORES)), (boxes, scores))
    assert tuple(map(float, parts)) == pytest.approx(harm((BOXES, SCORES), MOVED))
    sum(parts).backward()
    np.testing.assert_allclose(boxes.grad[0], [[-1 / 16, 0, 0, 1 / 16], [0, 0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(scores.grad[0], [[0.2, -0.4]] * 2, atol=1e-6)
