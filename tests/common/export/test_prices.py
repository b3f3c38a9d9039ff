import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import picodet
from ppcommon.errors import UserError
from ppcommon.export.prices import KINDS, TARGET_NAMES, Prices
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.tracer import trace
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU
from scripts.bench.arm_tools.graphs import centred_image, conv, excited
from tests.graphs import MODELS, SIZE

each_target = pytest.mark.parametrize(
    "prices", [Prices.shipped(name) for name in TARGET_NAMES], ids=TARGET_NAMES
)


def stem(height=24, width=20, channels=16):
    return conv(centred_image(2 * height, 2 * width), channels, 3, 2, HSWISH)


def small_graph():
    x = conv(nodes.MaxPool(3, 2)(stem()), 24, 1, 1, HSWISH)
    return Graph({"out": excited(nodes.Concat(0)(x, conv(x, None, 5, 1, LINEAR)), 8)})


@each_target
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    inputs=st.integers(2, 24).map(lambda n: 4 * n),
    outputs=st.one_of(st.none(), st.integers(2, 24).map(lambda n: 4 * n)),
    window=st.tuples(st.sampled_from([3, 5]), st.sampled_from([1, 2])),
    size=st.tuples(st.integers(3, 30), st.integers(3, 30)),
    activation=st.sampled_from([HSWISH, LEAKY, LINEAR, RELU]),
)
def test_a_layer_costs_the_same_alone_as_in_a_graph(
    prices, inputs, outputs, window, size, activation
):
    kernel, stride = (1, 1) if outputs else window
    y = conv(stem(*size, inputs), outputs, kernel, stride, activation)
    last = conv(y, 8, 1, 1, LINEAR)
    alone = (
        prices.of_convolution(3, inputs, 3, 2, False, size, HSWISH)
        + prices.of_convolution(
            inputs, y.shape[0], kernel, stride, not outputs, y.shape[1:], activation
        )
        + prices.of_convolution(y.shape[0], 8, 1, 1, False, y.shape[1:], LINEAR)
    )
    # What is left is taking the picture and handing over the output, whatever lies between.
    bare = stem(*size, 8)
    ends = [prices.of_convolution(3, 8, 3, 2, False, size, HSWISH)]
    if stride == 2:
        bare = conv(bare, None, 5, 2, LINEAR)
        ends.append(prices.of_convolution(8, 8, 5, 2, True, bare.shape[1:], LINEAR))
    rest = prices.of_graph(Graph({"out": bare})) - sum(ends)
    assert prices.of_graph(Graph({"out": last})) == pytest.approx(alone + rest)


@each_target
def test_each_block_of_channels_costs_more(prices):
    def cost(inputs, outputs, kernel=1):
        return prices.of_convolution(inputs, outputs, kernel, 1, kernel > 1, (7, 9), HSWISH)

    for width in range(prices.block, 384, prices.block):
        wider = width + prices.block
        assert cost(width, 64) < cost(wider, 64) and cost(64, width) < cost(64, wider)
        assert cost(width, width, 3) < cost(wider, wider, 3) < cost(wider, wider, 5)
    assert cost(0, 64) == cost(64, 0) == 0


@each_target
def test_kinds_sum_to_the_total_and_scale_apart(prices):
    graph = small_graph()
    kinds = prices.by_kind(graph)
    assert tuple(kinds) == KINDS and min(kinds.values()) > 0
    assert prices.of_graph(graph) == pytest.approx(sum(kinds.values()))
    scaled = prices.scaled({"1x1": 2, "overhead": 0}).scaled({"1x1": 3})
    assert scaled.by_kind(graph) == pytest.approx(kinds | {"1x1": 6 * kinds["1x1"], "overhead": 0})
    layer = 32, 32, 1, 1, False, (8, 8), HSWISH
    halved = prices.scaled(dict.fromkeys(KINDS, 0.5))
    assert halved.of_convolution(*layer) == pytest.approx(prices.of_convolution(*layer) / 2)
    assert pickle.loads(pickle.dumps(scaled)) == scaled != prices


def test_mistakes_are_named():
    prices = Prices.shipped("ncnn-fp16")
    assert (prices.format, prices.precision) == ("ncnn", "fp16")
    with pytest.raises(UserError, match=r"no target 'lite-fp61'.*lite-fp16"):
        Prices.shipped("lite-fp61")
    with pytest.raises(UserError, match="no kind of work 'deptwise'"):
        prices.scaled({"deptwise": 2})
    for factor in (-1, math.nan, math.inf):
        with pytest.raises(UserError, match="must be 0 or more"):
            prices.scaled({"1x1": factor})
    with pytest.raises(UserError, match="no price for the layer '3x3/1 of 16'"):
        prices.of_graph(Graph({"out": conv(stem(), 16, 3, 1, LINEAR)}))
    with pytest.raises(UserError, match="no price for the layer 'depthwise 7x7/1'"):
        prices.of_convolution(8, 8, 7, 1, True, (8, 8), LINEAR)


# By scripts/bench/arm.py, in millions: PicoDet-S 320 with 80 classes, raw and decoding its boxes.
COUNTED = {
    "lite-fp32": (122.9, 126.6),
    "lite-fp16": (74.0, 76.3),
    "ncnn-fp32": (120.3, 125.2),
    "ncnn-fp16": (64.9, 69.3),
}


@pytest.mark.parametrize("decoded", [False, True])
def test_a_model_that_was_not_fitted_on_costs_what_was_counted(decoded):
    model = picodet.FAMILY.build(picodet.FAMILY.config("picodet-s-320", {}), 80)
    graph = trace(model, (320, 320), decoded=decoded)
    for name, counts in COUNTED.items():
        assert Prices.shipped(name).of_graph(graph) / 1e6 == pytest.approx(counts[decoded], 0.02)


@pytest.mark.parametrize("name", ["plain neck", "v2"])
def test_every_layer_of_the_other_picodets_has_a_price(name):
    _, config, changes = MODELS[name]
    model = picodet.FAMILY.build(picodet.FAMILY.config(config, changes), 3)
    raw, decoded = (trace(model, SIZE, decoded=each) for each in (False, True))
    for prices in map(Prices.shipped, TARGET_NAMES):
        assert 0 < prices.of_graph(raw) < prices.of_graph(decoded)
