"""Each pass alone: it does its job, and the graph after it computes what the one before did."""

from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppcommon.config import Nms
from ppcommon.export.int8.ranges import calibrate
from ppcommon.export.targets import TARGETS
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Conv
from ppcommon.graph.passes import folding, joins, padding, splits
from ppcommon.graph.passes.clipping import with_nms
from ppcommon.graph.passes.cost import flops
from ppcommon.graph.passes.pools import halve_by_convolving, pool_by_threes
from ppcommon.graph.passes.quantisation import in_floats, int8_share, quantised
from ppcommon.graph.passes.shuffles import remove_shuffles
from ppcommon.graph.passes.upsampling import upsample_by_copying
from ppcommon.graph.tracer import trace
from ppcommon.ops.activation import RELU
from tests.graphs import MODELS, SIZE, assert_close, model_of, noise, outputs_of


@cache
def traced(name):
    return trace(model_of(name), SIZE)


def count(kind, wanted=lambda node: True):
    return lambda graph: sum(map(wanted, graph.ops(kind)))


def feeding(kind, source):
    return count(kind, lambda node: any(isinstance(x.op, source) for x in node.inputs))


UNSHUFFLED = partial(remove_shuffles, block=8)
# The model, the passes that come first, the pass, and what it must leave none of.
CASES = {
    "norms": ("v2", [], folding.fold_norms, feeding(nodes.Normalise, Conv)),
    "input scale": ("esnet", [], folding.fold_input_scale, feeding(nodes.Normalise, nodes.Input)),
    "rows": ("tiny", [folding.fold_input_scale], folding.shift_whole_rows, count(nodes.Shift)),
    "ragged": (
        "esnet",
        [],
        padding.pad_ragged_kernels,
        count(Conv, lambda n: (n.op.kernel, n.op.stride) == (3, 2) and n.output.shape[2] in (3, 6)),
    ),
    "pools": ("tiny", [], pool_by_threes, count(nodes.MaxPool, lambda n: n.op.size > 3)),
    "halving": ("plain neck", [], halve_by_convolving, count(nodes.Halve)),
    "copies": (
        "tiny",
        [],
        upsample_by_copying,
        count(nodes.Upsample, lambda n: n.op.method == "nearest"),
    ),
    "activations": (
        "tiny",
        [folding.fold_norms],
        folding.fuse_activations,
        feeding(nodes.Activate, Conv),
    ),
    "upsampling": (
        "esnet",
        [],
        joins.convolve_before_upsampling,
        feeding(nodes.Concat, nodes.Upsample),
    ),
    "constants": (
        "coordconv",
        [],
        joins.convolve_constants_apart,
        feeding(nodes.Concat, nodes.Constant),
    ),
    "one output": (
        "v2",
        [],
        joins.sum_single_outputs,
        count(Conv, lambda n: n.op.weight.shape == (1, 24, 5, 5)),
    ),
    "siblings": (
        "esnet",
        [],
        joins.merge_siblings,
        count(Conv, lambda n: n.layers[0].endswith(".short")),
    ),
    "columns": (
        "v2",
        [],
        splits.split_before_transposing,
        count(nodes.Split, lambda n: n.op.axis == 1),
    ),
    "slices": ("esnet", [UNSHUFFLED], splits.slices_to_splits, count(nodes.Slice)),
    "shuffles": ("esnet", [], UNSHUFFLED, count(nodes.Interleave)),
    "exact shuffles": ("esnet", [], partial(remove_shuffles, block=1), count(nodes.Interleave)),
    "outputs": (
        "esnet",
        [],
        partial(padding.pad_outputs, block=8),
        count(Conv, lambda n: not n.op.depthwise and n.output.shape[0] % 8 > 0),
    ),
    "vectors": (
        "esnet",
        [folding.fuse_activations],
        partial(padding.pad_vectors, block=16),
        count(Conv, lambda n: n.output.shape[1:] == (1, 1) and n.inputs[0].shape[0] % 16 > 0),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pass_does_its_job_and_changes_no_result(case):
    name, earlier, change, left = CASES[case]
    before = traced(name)
    for each in earlier:
        before = each(before)
    after = change(before)
    assert left(before) and not left(after)
    assert_close(outputs_of(after), outputs_of(before))


@pytest.mark.parametrize("name", MODELS)
def test_every_targets_passes_change_no_result(name):
    expected = outputs_of(traced(name))
    for target in {target.passes: target for target in TARGETS}.values():
        assert_close(outputs_of(target.lowered(traced(name))), expected)


def test_convolving_before_upsampling_saves_work():
    assert flops(joins.convolve_before_upsampling(traced("esnet"))) < 0.99 * flops(traced("esnet"))


def random_conv(random, x, outputs=None):
    shape = (outputs, x.shape[0], 1, 1) if outputs else (x.shape[0], 1, 3, 3)
    weight = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
    bias = random.normal(size=shape[0]).astype(np.float32)
    return Conv(weight.astype(np.float32), bias, depthwise=not outputs)(x)


@given(st.integers(0, 2**32), st.sampled_from([1, 4, 8]))
def test_any_tangle_of_channels_survives_lowering(seed, block):
    random, image = np.random.default_rng(seed), nodes.Input((3, 5, 7))()
    maps = [random_conv(random, image, 2 * random.integers(1, 9)) for _ in range(2)]
    for _ in range(12):
        a, b = (maps[index] for index in random.integers(max(0, len(maps) - 4), len(maps), 2))
        like_a = b if b.shape == a.shape else random_conv(random, b, a.shape[0])
        cut = int(random.integers(a.shape[0]))
        parts = nodes.Split(0, (cut, a.shape[0] - cut)).node(a).outputs if cut else [a]
        maps += [
            parts,
            [nodes.Concat(0)(a, b)],
            [nodes.Interleave()(a, like_a)],
            [nodes.ADD(a, like_a)],
            [nodes.MULTIPLY(a, nodes.Sigmoid()(nodes.Mean()(like_a)))],
            [nodes.Activate(RELU)(random_conv(random, a))],
        ][random.integers(6)]
    graph = Graph({"a": maps[-1], "b": random_conv(random, nodes.Concat(0)(*maps[-4:]), 5)})
    lowered = remove_shuffles(padding.pad_outputs(joins.merge_siblings(graph), block), block)
    assert_close(outputs_of(splits.slices_to_splits(lowered)), outputs_of(graph))


def test_int8_rounds_a_little_and_its_imitation_rounds_alike():
    graph = folding.fold_norms(trace(model_of("esnet"), SIZE, decoded=False))
    heads = {node: op for node, op in graph.ops(Conv).items() if "head.outputs" in node.layer}
    rounded = quantised(graph, calibrate(heads, noise(), symmetric=True))
    assert int8_share(graph) == 0 < int8_share(rounded) < 0.2
    assert 1e-4 < np.abs(outputs_of(rounded)[0] - outputs_of(graph)[0]).max() < 0.1
    assert int8_share(in_floats(rounded)) == 0
    assert_close(outputs_of(in_floats(rounded)), outputs_of(rounded), 1e-4)


def test_boxes_are_clipped_to_the_input_before_nms():
    boxes = outputs_of(traced("esnet"))[0]
    assert boxes.min() < 0 and boxes[:, 2].max() > 96
    clipped = outputs_of(with_nms(traced("esnet"), Nms()))[0]
    np.testing.assert_allclose(clipped, boxes.clip(0, [96, 64, 96, 64]), atol=1e-3)
