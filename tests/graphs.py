"""Small models whose every channel differs, and running their graphs."""

from functools import cache

import numpy as np
import paddle

import picodet
import ppyolo
from ppcommon.export.int8.probe import values_of
from tests.samples import SMALL

SIZE = (64, 96)
MODELS = {
    "esnet": (picodet, "picodet-s-320", SMALL | {"backbone.scale": 0.4}),
    "plain neck": (picodet, "picodet-table2-1-base", {"neck.width": 24, "head.depth": 1}),
    "v2": (picodet, "picodet-v2-xs-320", {"neck.width": 24, "head.depth": 1}),
    "tiny": (ppyolo, "ppyolo-tiny-320", {}),
    "coordconv": (
        ppyolo,
        "ppyolo-tiny-320",
        {
            "neck": {"kind": "full", "coord_conv": True},
            "head.iou_aware": True,
            "head.anchors": [[9, 9]] * 3,
        },
    ),
}


def unsettled(model):
    """No two channels alike, so that taking a wrong one shows; and each map of about unit size."""
    random = np.random.default_rng(0)
    for name, tensor in model.state_dict().items():
        if name.endswith((".bias", "norm.weight")):
            tensor.set_value(tensor + random.uniform(-0.3, 0.3, tensor.shape).astype(np.float32))
        elif name.startswith("head.outputs.") or ".offsets." in name:
            tensor.set_value(
                random.normal(0, tensor.shape[1] ** -0.5, tensor.shape).astype(np.float32) / 2
            )
    return model


def noise(size=SIZE, count=1):
    return np.random.default_rng(1).integers(0, 256, (count, *size, 3), np.uint8)


@cache
def model_of(name):
    package, base, changes = MODELS[name]
    paddle.seed(0)
    model = unsettled(package.FAMILY.build(package.FAMILY.config(base, changes), 3))
    with paddle.no_grad():
        for _ in range(40):  # BatchNorm's statistics settle
            model(paddle.to_tensor(noise(count=4)))
    model.eval()
    return model


def outputs_of(graph):
    return next(values_of(graph.outputs.values(), noise(graph.input.shape[1:])))


def assert_close(found, expected, tolerance=2e-4):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, atol=tolerance * max(1, np.abs(theirs).max()))
