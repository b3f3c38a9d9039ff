"""Comparing an op's fused form with its definition."""

import numpy as np
import paddle
from hypothesis import strategies as st

from ppcommon.ops.dispatch import stock_ops

seeds = st.integers(0, 2**32 - 1)
channels = st.integers(1, 40)
shapes = st.tuples(st.integers(1, 3), st.integers(1, 23), st.integers(1, 23), channels)


def value_and_gradients(function, input_shapes, seed):
    random = np.random.default_rng(seed)
    arrays = [random.normal(size=shape).astype(np.float32) for shape in input_shapes]
    inputs = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
    output = function(*inputs)
    (
        output * paddle.to_tensor(random.normal(size=output.shape).astype(np.float32))
    ).sum().backward()
    return [output.numpy(), *(tensor.grad.numpy() for tensor in inputs)]


def assert_all_close(ours, expected):
    for mine, theirs in zip(ours, expected, strict=True):
        assert mine.shape == theirs.shape
        np.testing.assert_allclose(mine, theirs, atol=2e-4 * max(1, np.abs(theirs).max()))


def assert_fused_equals_stock(function, input_shapes, seed):
    with stock_ops():
        expected = value_and_gradients(function, input_shapes, seed)
    assert_all_close(value_and_gradients(function, input_shapes, seed), expected)
