"""A network on a tape against the same one on Paddle's own ops."""

import gc
import weakref

import numpy as np
import paddle
from hypothesis import given

from ppcommon.ops import maps
from ppcommon.ops.activation import HSWISH
from ppcommon.ops.cpu.memory import lasting_view
from ppcommon.ops.drop_block import drop_block
from tests.fused import assert_fused_equals_stock, seeds, shapes


@given(seeds, shapes)
def test_forks_dead_ends_shared_weights_and_ops_without_a_fused_form(seed, shape):
    def run(x, weight):
        def network(x):
            first = maps.conv(x, weight, activation=HSWISH)
            second = maps.conv(first, weight * 0.5)
            half, _ = maps.halves(maps.join([second, first]))
            large = maps.upsample_bilinear(maps.add(half, maps.conv(x, weight)))
            return [(first, 3), large, first, maps.conv(second, weight)]

        (first, number), large, again, _ = maps.at_once(x, network)
        assert number == 3
        return maps.upsample(first * again) + large

    assert_fused_equals_stock(run, [shape, (shape[3], 1, 3, 3)], seed)


def test_drop_block_drops_the_same_on_a_tape():
    def run(x):
        paddle.seed(0)
        return maps.at_once(x, drop_block)

    assert_fused_equals_stock(run, [(2, 9, 9, 5)], 0)


def test_maps_are_freed_without_a_backward_pass_or_a_collection():
    weight, seen = paddle.ones([2, 2, 1, 1]), []
    weight.stop_gradient = False

    def network(x):
        x = maps.conv(x, weight, activation=HSWISH)
        seen.append(weakref.ref(x.array))
        return [maps.conv(x, weight)]

    gc.disable()
    try:
        found = maps.at_once(paddle.ones([1, 2, 2, 2]), network)
        assert seen[0]() is not None
        del found
        assert seen[0]() is None
    finally:
        gc.enable()


def test_a_lasting_view_follows_a_tensor_to_new_memory():
    tensor, other = paddle.zeros([3]), paddle.ones([3])
    assert lasting_view(tensor) is lasting_view(tensor)
    tensor.get_tensor()._share_data_with(other.get_tensor())
    np.testing.assert_array_equal(lasting_view(tensor), 1)
