import paddle
import pytest

from ppcommon.errors import UserError
from ppcommon.graph.nodes import Conv, Interleave, Normalise
from ppcommon.graph.passes.channel_groups import wiring_of
from ppcommon.graph.tracer import trace, tracing
from ppcommon.ops.losses import focal_background
from ppcommon.runtime.decoding import decode
from tests.graphs import MODELS, SIZE, assert_close, model_of, noise, outputs_of


@pytest.mark.parametrize("name", MODELS)
def test_a_graph_computes_what_its_model_does_wherever_it_is_decoded(name):
    model = model_of(name)
    with paddle.no_grad():
        expected = [each.numpy()[0] for each in model.decode(model(paddle.to_tensor(noise())))]
    assert expected[1].std() > 1e-3
    assert_close(outputs_of(trace(model, SIZE)), expected)
    raw = trace(model, SIZE, decoded=False)
    decoded = decode(raw.decoding, [level[None] for level in outputs_of(raw)])
    assert_close([each[0] for each in decoded], expected)


@pytest.mark.parametrize("name", ["esnet", "v2"])
def test_nothing_is_optimised_and_every_weight_has_its_layers_node(name):
    model = model_of(name)
    graph = trace(model, SIZE)
    named = [f"{node.layer}.weight" for kind in (Conv, Normalise) for node in graph.ops(kind)]
    weights = [key for key in model.state_dict() if key.endswith(".weight")]
    assert sorted(named) == sorted([".weight", *weights])  # the first standardises the input
    assert len(graph.ops(Interleave)) == {"esnet": 10, "v2": 0}[name]


def test_an_op_without_a_rule_is_named():
    with (
        tracing(model_of("esnet"), SIZE) as image,
        pytest.raises(UserError, match="focal_background"),
    ):
        focal_background(image, 3)


@pytest.mark.parametrize("name", ["esnet", "plain neck", "v2", "tiny"])
def test_channel_groups_span_every_tensor(name):
    model = model_of(name)
    wiring = wiring_of(trace(model, SIZE, decoded=False))
    for key, tensor in model.state_dict().items():
        sizes = [sum(group.size for group in groups) for groups in wiring[key].axes]
        assert sizes == tensor.shape[: len(sizes)], key


def test_channels_that_meet_are_one_group():
    wiring = wiring_of(trace(model_of("esnet"), SIZE, decoded=False))

    def outputs(layer):
        return wiring[f"{layer}.weight"].axes[0]

    [inner] = outputs("backbone.stages.0.1.expand")
    assert outputs("backbone.stages.0.1.excite.up") == [inner, inner] and not inner.pinned
    assert outputs("neck.top_of_lateral.pointwise") == outputs("neck.top_of_output.pointwise")
    assert outputs("backbone.stages.0.1.project")[0].pinned and outputs("head.outputs.0")[0].pinned
    layers = ("backbone.stem", "head.outputs.3", "backbone.stages.0.1.excite.up")
    assert [wiring[f"{layer}.weight"].stride for layer in layers] == [2, 64, 0]
