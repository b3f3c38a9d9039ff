"""Each fused op against Paddle's own, in values and gradients, over random shapes."""

import os
import re
import subprocess
import sys

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.ops import maps, rows
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU
from ppcommon.ops.cpu import jit
from ppcommon.ops.dispatch import stock_ops
from ppcommon.ops.losses import binary_cross_entropy, focal_background
from ppcommon.ops.norm import Norm
from ppcommon.ops.picking import picked
from tests.fused import assert_fused_equals_stock, channels, seeds, shapes

pytestmark = pytest.mark.usefixtures("two_threads")

activations = st.sampled_from([LINEAR, RELU, LEAKY, HSWISH])
strides = st.sampled_from([1, 2])


@given(seeds, shapes, channels, st.sampled_from([1, 3, 5]), strides, st.booleans(), activations)
def test_dense_convolution(seed, shape, outputs, kernel, stride, biased, activation):
    def run(x, weight, bias=None):
        return maps.conv(x, weight * 0.2, stride=stride, bias=bias, activation=activation)

    inputs = [shape, (outputs, shape[3], kernel, kernel), (outputs,)]
    assert_fused_equals_stock(run, inputs[: 2 + biased], seed)


@given(seeds, shapes, st.sampled_from([3, 5]), strides, st.sampled_from([1, 2]))
def test_depthwise_convolution(seed, shape, kernel, stride, threads):
    with jit.threads(threads):
        inputs = [shape, (shape[3], 1, kernel, kernel)]
        assert_fused_equals_stock(lambda x, w: maps.conv(x, w, stride=stride), inputs, seed)


@given(seeds, shapes, st.sampled_from([1, 3, 5]), strides, activations, st.sampled_from([1, 2]))
def test_frozen_statistics_fold_into_a_convolution(
    seed, shape, kernel, stride, activation, threads
):
    """Dense for a 1×1, else depthwise. A weight of zero must still get its gradient."""
    width = shape[3]
    dead = paddle.to_tensor(np.arange(width) % 3 == 1).astype("float32")

    def run(x, kernel, weight, bias):
        weight = weight - weight.detach() * dead
        norm = Norm(weight, bias, paddle.full([width], 0.3), paddle.full([width], 2.0), False)
        return maps.conv(x, kernel, stride=stride, norm=norm, activation=activation)

    inputs = [shape, (width, width if kernel == 1 else 1, kernel, kernel), (width,), (width,)]
    with jit.threads(threads):
        assert_fused_equals_stock(run, inputs, seed)


def test_hard_swish_s_slope_is_read_off_its_value():
    edges = [-1e4, -3.001, -2.999, -1.501, -1.5, -1.499, -1e-30, -0.0, 0.0, 2.999, 3.001, 1e4]
    v = np.float32([*edges, *np.linspace(-4, 4, 1000)])
    x = paddle.to_tensor(v.reshape(1, 1, -1, 1), stop_gradient=False)
    y = maps.conv(x, paddle.ones([1, 1, 1, 1]), activation=HSWISH)
    y.sum().backward()
    np.testing.assert_allclose(y.numpy().ravel(), v * np.clip(v / 6 + 0.5, 0, 1), 1e-6, 1e-6)
    slopes = np.select([v <= -3, v >= 3], [0, 1], v / 3 + 0.5)
    np.testing.assert_allclose(x.grad.numpy().ravel(), slopes, atol=4e-4)


@pytest.mark.parametrize("activation", [LINEAR, RELU, LEAKY, HSWISH])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_survives_an_activation(activation, value):
    y = maps.conv(
        paddle.full([1, 1, 1, 1], value), paddle.ones([1, 1, 1, 1]), activation=activation
    )
    np.testing.assert_array_equal(y.item(), value)


@pytest.mark.parametrize("kernel", [1, 3])
def test_a_map_of_many_chunks(kernel):
    assert_fused_equals_stock(maps.conv, [(3, 45, 47, 6), (7, 6, kernel, kernel)], 0)


@given(seeds, shapes.filter(lambda s: s[0] * s[1] * s[2] > 8), st.booleans(), activations)
def test_batch_norm_and_its_running_statistics(seed, shape, training, activation):
    statistics = []

    def run(x, kernel, weight, bias):
        mean, variance = paddle.full([shape[3]], 0.3), paddle.full([shape[3]], 1.7)
        norm = Norm(weight, bias, mean, variance, training)
        y = maps.conv(x + 0.5, kernel, norm=norm, activation=activation)
        statistics.append(np.stack([mean.numpy(), variance.numpy()]))
        return y

    assert_fused_equals_stock(run, [shape, (shape[3], 1, 3, 3), shape[3:], shape[3:]], seed)
    np.testing.assert_allclose(*statistics, rtol=1e-4, atol=1e-5)


def test_variance_survives_a_large_mean():
    x = np.random.default_rng(0).normal(1000, 0.5, (4, 50, 50, 3)).astype(np.float32)
    norm = Norm(paddle.ones([3]), paddle.zeros([3]), paddle.zeros([3]), paddle.ones([3]), True)
    np.testing.assert_allclose(
        maps.batch_norm(paddle.to_tensor(x), norm).numpy().std(), 1, rtol=1e-3
    )


@given(seeds, shapes, channels, st.sampled_from([1 / 6, 0.2]))
def test_squeeze_excite(seed, shape, hidden, slope):
    width = shape[3]
    inputs = [shape, (hidden, width, 1, 1), (hidden,), (width, hidden, 1, 1), (width,)]
    assert_fused_equals_stock(lambda *tensors: maps.squeeze_excite(*tensors, slope), inputs, seed)


@given(seeds, shapes, st.sampled_from([(3, 2), (5, 1), (13, 1)]))
def test_max_pool(seed, shape, window):
    assert_fused_equals_stock(lambda x: maps.max_pool(x, *window), [shape], seed)


@given(seeds, shapes)
def test_gate_and_global_mean(seed, shape):
    assert_fused_equals_stock(lambda x: maps.gate(x, maps.global_mean(x)), [shape], seed)


@given(seeds, shapes)
def test_upsample(seed, shape):
    assert_fused_equals_stock(maps.upsample, [shape], seed)


@given(seeds, shapes, st.lists(channels, min_size=2, max_size=2))
def test_join(seed, shape, widths):
    inputs = [(*shape[:3], width) for width in widths]
    assert_fused_equals_stock(lambda *parts: maps.join(list(parts)), inputs, seed)


@given(seeds, shapes)
def test_halves(seed, shape):
    inputs = [(*shape[:3], 2 * shape[3])]
    assert_fused_equals_stock(lambda x: maps.interleave(*maps.halves(x)), inputs, seed)


@given(seeds, shapes, st.lists(channels, min_size=2, max_size=3))
def test_split(seed, shape, widths):
    def run(x):
        return rows.concat(rows.split(x, widths)[:0:-1])

    assert_fused_equals_stock(run, [(*shape[:2], sum(widths))], seed)


@given(seeds, shapes, st.sampled_from([1, 100]))
def test_expectation(seed, shape, spread):
    assert_fused_equals_stock(lambda x: rows.expectation(x * spread), [shape[1:]], seed)


def test_picked():
    values, places = paddle.to_tensor([5.0, 6.0, 7.0]), paddle.to_tensor([2, 0, 2, 1])
    with stock_ops():
        assert picked(values, places).tolist() == [7, 5, 7, 6]
    assert picked(values, places).tolist() == [7, 5, 7, 6]


@given(seeds, shapes)
def test_interleave(seed, shape):
    assert_fused_equals_stock(maps.interleave, [shape, shape], seed)


@given(seeds, st.integers(1, 3), st.integers(1, 900), channels, st.sampled_from([1, 20]))
def test_focal_background(seed, count, priors, classes, spread):
    def run(x):
        return focal_background(x * spread, classes)

    assert_fused_equals_stock(run, [(count, priors, classes + 3)], seed)


def test_a_kernel_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="cannot convolve 6 channels"):
        maps.conv(paddle.ones([1, 4, 4, 6]), paddle.ones([4, 5, 3, 3]))


def test_cross_entropy_has_the_right_gradient_at_zero():
    logits = paddle.to_tensor([0.0, 0.0], stop_gradient=False)
    binary_cross_entropy(logits, paddle.to_tensor([0.0, 1.0])).sum().backward()
    assert logits.grad.tolist() == [0.5, -0.5]


@pytest.mark.parametrize(
    "users, spins", [({}, ["300000", "1000"]), ({"GOMP_SPINCOUNT": "7"}, ["7"] * 2)]
)
def test_waiting_threads_do_not_spin_for_long_but_for_ncnns(users, spins):
    environment = {k: v for k, v in os.environ.items() if "OMP_" not in k}
    code = "import ppcommon.runtime.backends.ncnn, ctypes; ctypes.CDLL('libgomp.so.1')"
    shown = subprocess.run(
        [sys.executable, "-c", code],
        env=environment | users | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
    )
    assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", shown.stderr) == spins
