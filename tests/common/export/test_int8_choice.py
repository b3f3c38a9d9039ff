"""Which layers go to int8, by their prices and their harm."""

from itertools import compress, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.export.int8 import rules
from ppcommon.export.int8.choice import Prices, Savings, choose
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Conv


def conv(x, outputs=None, name=""):
    shape = (outputs, x.shape[0], 1, 1) if outputs else (x.shape[0], 1, 3, 3)
    op = Conv(np.ones(shape, np.float32), np.zeros(shape[0], np.float32), depthwise=not outputs)
    return op(x, layer=name)


@given(st.integers(0, 2**32))
def test_no_choice_saves_more_than_the_cheapest(seed):
    random, x = np.random.default_rng(seed), nodes.Input((3, 4, 4))()
    for _ in range(7):
        y = conv(x, random.choice([None, 8, 24, 64]))
        x = nodes.Concat(0)(x, y) if random.random() < 0.2 else y
    graph = Graph({"y": x})
    savings = Savings(
        graph, Prices(0.2, 0, *random.uniform([-0.2, 0, 0, 0, 0], [0.5, 3, 3, 50, 6]))
    )
    every = [list(compress(graph.ops(Conv), bits)) for bits in product([0, 1], repeat=7)]
    assert savings.of(savings.cheapest()) == pytest.approx(max(map(savings.of, every)))


def test_a_layer_that_loses_alone_is_taken_to_keep_a_chain_whole():
    x = conv(conv(conv(nodes.Input((64, 8, 8))(), 64, "a"), None, "between"), 64, "b")
    for chained, expected in ((0, {"a", "b"}), (4, {"a", "between", "b"})):
        savings = Savings(Graph({"y": x}), Prices(0.2, 0, 0, 2, 2, 0, chained))
        assert {node.layer for node in savings.cheapest()} == expected


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [
        (rules.NCNN, {"wide"}),
        (rules.LITE, {"narrow", "grow", "wide"}),
        (rules.ONNX, {"narrow", "grow", "wide", "depthwise"}),
    ],
)
def test_each_runtime_takes_the_layers_that_were_counted_as_cheaper(runtime, expected):
    x = conv(conv(nodes.Input((48, 40, 40))(), 24, "narrow"), 96, "grow")
    x = conv(nodes.Mean()(conv(conv(x, None, "depthwise"), 96, "wide")), 24, "squeeze")
    cheapest = Savings(Graph({"y": x}), runtime.prices).cheapest()
    assert {node.layer for node in cheapest} == expected


def test_a_tenth_of_the_saving_goes_to_the_layers_that_do_most_harm_for_theirs():
    x = nodes.Input((64, 8, 8))()
    for index in range(25):
        x = conv(x, 64, str(index))
    savings = Savings(Graph({"y": x}), Prices(0.2, 0, 0, 1, 1, 0, 0))
    harm = {node: {"3": 9, "17": 5}.get(node.layer, 1) for node in savings.cheapest()}
    assert {node.layer for node in harm.keys() - choose(savings, harm, 0.1)} == {"3", "17"}
