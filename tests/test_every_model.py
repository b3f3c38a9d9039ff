"""Every shipped config is measured, takes a training step and exports."""

import numpy as np
import paddle
import pytest

import picodet
import ppyolo
from ppcommon.api.detector import Detector
from ppcommon.config_files import shipped, shipped_costs
from ppcommon.graph.passes.cost import cost_of
from ppcommon.layers.model import Targets
from ppcommon.layers.network import PaddleNetwork
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline

SIZE = (64, 96)
# Between them these hold every kind of layer, so they go to every format.
EVERY_FORMAT = (
    "picodet-table2-1-base",
    "picodet-mobilenetv3-416",
    "picodet-v2-xs-320",
    "ppyolo-r18vd-512",
)


def family_of(name):
    return (picodet if name.startswith("picodet") else ppyolo).FAMILY


def by_network():
    """Configs that differ only in size, recipe or weights are one network, and are run once."""
    groups = {}
    for name in sorted(shipped(), key=lambda name: name not in EVERY_FORMAT):
        config = family_of(name).config(name)
        groups.setdefault((config.backbone, config.neck, config.head, config.loss), []).append(name)
    return list(groups.values())


@pytest.mark.parametrize("names", by_network(), ids=lambda names: names[0])
def test_cost_step_and_export(names, tmp_path):
    family = family_of(names[0])
    config = family.config(names[0])
    paddle.seed(0)
    model = family.build(config, 80)
    for name in names:
        assert cost_of(model, family.config(name).size) == shipped_costs()[name]

    model.train()
    images = np.random.default_rng(0).integers(0, 256, (4, *SIZE, 3), np.uint8)
    targets = (
        np.tile(np.float32([[8, 6, 70, 60]]), (4, 1, 1)),
        np.full((4, 1), 7),
        np.ones((4, 1), np.float32),
    )
    losses = model.loss(
        model(paddle.to_tensor(images)), Targets(*map(paddle.to_tensor, targets)), 0.9
    )
    sum(losses.values()).backward()
    assert all(np.isfinite(parameter.grad.numpy()).all() for parameter in model.parameters())
    assert model.parameters()[0].grad.abs().max() > 0
    paddle.optimizer.SGD(1e-7, model.parameters()).step()

    # Untrained, a deep network's outputs are vast, and rounding would decide the comparison.
    for name, tensor in model.state_dict().items():
        if name.endswith(".variance"):
            tensor.set_value(tensor * 3)
    model.eval()
    card = Card(family.name, names[0], tuple(map(str, range(80))), SIZE, config.nms)
    detector = Detector(Pipeline(card, PaddleNetwork(model, 2)), "paddle", "fp32", 2, model)
    for format_name in (
        ("onnx", "ncnn", "paddle", "lite") if names[0] in EVERY_FORMAT else ("ncnn",)
    ):
        path = detector.export(format_name, tmp_path)
        assert path.stat().st_size > 1000
    for file in tmp_path.iterdir():
        file.unlink()
