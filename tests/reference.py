"""Comparing with the reference outputs in tests/oracle."""

from pathlib import Path

import cv2
import numpy as np
import paddle

from ppcommon.layers.model import PIXEL_MEAN, PIXEL_STD, Level, Targets
from ppcommon.ops import maps
from ppcommon.ops.nms import suppress
from ppcommon.weights.importing import converted
from tests.oracle.weights import make_input, make_weights

BROWN_BEAR = 294
ORACLE = Path(__file__).parent / "oracle"


def oracle(name):
    return dict(np.load(ORACLE / f"{name}.npz"))


def official_weights(table):
    return make_weights(ORACLE / "keys" / str(table))


def oracle_pixels():
    pixels = make_input().transpose(0, 2, 3, 1) * PIXEL_STD + PIXEL_MEAN
    return paddle.to_tensor(pixels.astype(np.float32))


def parameter_count(model):
    return sum(int(np.prod(parameter.shape)) for parameter in model.parameters())


def check_network(family, config, reference):
    """Asserts that every stage matches, and gives the model with its raw maps."""
    model = family.build(config, 80)
    model.assign(converted(official_weights(reference["key_table"]), family), "the oracle")
    model.eval()
    with paddle.no_grad():
        backbone = model.backbone(maps.standardise(oracle_pixels(), PIXEL_MEAN, PIXEL_STD))
        outputs = model(oracle_pixels())
        stages = {
            "backbone": backbone[-len(outputs) :],
            "neck": [level.features for level in outputs],
            "head": [level.raw for level in outputs],
        }
    for stage, levels in stages.items():
        for level, values in enumerate(levels):
            expected = reference[f"{stage}_mean_{level}"]
            np.testing.assert_allclose(values.numpy().mean(axis=(0, 1, 2)), expected, atol=1e-3)
    for level, step in enumerate(reference["channel_step"]):
        ours = outputs[level].raw.numpy().transpose(0, 3, 1, 2)[:, ::step]
        np.testing.assert_allclose(ours, reference[f"head_{level}"], atol=1e-3)
    return model, outputs


def as_levels(raw, strides=(8, 16, 32, 64)):
    return [Level(level, stride, None) for level, stride in zip(raw, strides, strict=False)]


def loss_inputs(reference, strides=(8, 16, 32, 64)):
    names = sorted(name for name in reference if name.startswith("head_"))
    raw = [np.ascontiguousarray(reference[name].transpose(0, 2, 3, 1)) for name in names]
    real = np.arange(reference["gt_boxes"].shape[1]) < reference["gt_count"][:, None]
    weights = (real * reference.get("gt_scores", 1)).astype(np.float32)
    arrays = (reference["gt_boxes"], reference["gt_labels"].astype(np.int64), weights)
    raw = [paddle.to_tensor(level, stop_gradient=False) for level in raw]
    return as_levels(raw, strides), Targets(*map(paddle.to_tensor, arrays))


def check_losses(losses, raw, reference, names):
    for ours, theirs in names.items():
        np.testing.assert_allclose(losses[ours].item(), reference[f"loss_{theirs}"], rtol=1e-4)
    total = sum(losses.values())
    np.testing.assert_allclose(total.item(), reference["loss_total"], rtol=1e-4)
    total.backward()
    largest = max(np.abs(reference[f"grad_{level}"]).max() for level in range(len(raw)))
    for level, values in enumerate(raw):
        gradient = values.raw.grad.numpy().transpose(0, 3, 1, 2)
        np.testing.assert_allclose(gradient, reference[f"grad_{level}"], atol=1e-4 * largest)


def detection_rows(boxes, scores, settings):
    priors, classes, kept = suppress(boxes, scores, settings)
    return np.column_stack([classes, kept, boxes[priors]])


def assert_same_rows(ours, expected, score=1e-3, box=0.1):
    """Rows of class, score and box, as sets. Those tied for the last place may differ."""
    assert len(ours) == len(expected)
    close = (np.abs(expected[:, None] - ours) <= [0, score, box, box, box, box]).all(axis=2)
    tied_for_last = (len(expected) == 100) & (expected[:, 1] < expected[:, 1].min() + score)
    assert (close.any(axis=1) | tied_for_last).all()
    assert close.any(axis=1).mean() > 0.9


def backbone_features(model, shared):
    """The last map [H, W, C] for a photo of a brown bear, whose ImageNet class is BROWN_BEAR."""
    model.eval()
    photo = cv2.imread(str(shared / "data/coco_calibration/000000000285.jpg"))
    pixels = paddle.to_tensor(
        cv2.resize(photo[:, :, ::-1], (224, 224), interpolation=cv2.INTER_AREA)[None]
    )
    return model.backbone(maps.standardise(pixels, PIXEL_MEAN, PIXEL_STD))[-1].numpy()[0]
