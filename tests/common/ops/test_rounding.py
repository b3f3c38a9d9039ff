import paddle
import pytest
from hypothesis import given

from ppcommon.ops.rounding import rounded
from tests.fused import assert_fused_equals_stock, seeds, shapes


@pytest.mark.filterwarnings("ignore:The recursion limit")  # importing PaddleSlim raises it
@given(shapes, seeds)
def test_our_rounding_and_its_gradients_are_paddleslims(shape, seed):
    def function(x, stretch):  # the grid is narrow, so that both of its ends clip
        return rounded(x, 0.25 + (stretch - stretch.detach()), -4, 5)

    assert_fused_equals_stock(function, [shape, [1]], seed)


def test_it_rounds_to_steps_and_clips():
    x = paddle.to_tensor([-9.0, -0.3, 0.2, 0.8, 9.0])
    assert rounded(x, paddle.to_tensor([0.5]), -2, 3).tolist() == [-1, -0.5, 0, 1, 1.5]
