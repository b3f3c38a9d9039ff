"""Varifocal, GIoU and distribution focal losses over a padded batch.

Only the background term is dense. The rest is computed on a fixed number of slots per picture
that is sure to hold every positive, so no shape depends on a value and a GPU is never waited for.
"""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from picodet.assigners.simota import CANDIDATES, simota
from picodet.config import Loss
from picodet.priors import BINS, BOX_CHANNELS, OUTWARD, boxes_of, distances_of, priors_of
from ppcommon.layers.model import Targets
from ppcommon.ops import across_devices, rows
from ppcommon.ops.boxes import iou_and_giou
from ppcommon.ops.losses import (
    VARIFOCAL_ALPHA,
    distribution_focal,
    varifocal,
    varifocal_background,
)


def picodet_loss(raw: list[Tensor], targets: Targets, settings: Loss) -> dict[str, Tensor]:
    outputs = rows.from_maps(raw)
    classes = outputs.shape[2] - BOX_CHANNELS
    grid = priors_of(raw)
    priors = paddle.to_tensor(grid)
    background = varifocal_background(outputs, classes, VARIFOCAL_ALPHA)
    with paddle.no_grad():
        boxes = boxes_of(outputs[:, :, classes:], grid)
        owners = simota(outputs, background, boxes, priors, targets, settings.box_cost)

    slots = min(len(grid), CANDIDATES * targets.boxes.shape[1])
    owners, chosen = owners.topk(slots, axis=1)
    positive, owners = (owners >= 0).astype("float32"), owners.clip(min=0)
    logits, bins = rows.split(rows.take(outputs, chosen), [classes, BOX_CHANNELS])
    own_class = F.one_hot(rows.take(targets.classes, owners), classes)
    logit = (logits * own_class).sum(axis=2)

    # Boxes are compared in strides, around their prior.
    x, y, stride = paddle.gather(priors, chosen.flatten()).reshape([*chosen.shape, 3]).unbind(2)
    truth = (
        rows.take(targets.boxes, owners) - paddle.stack([x, y, x, y], axis=2)
    ) / stride.unsqueeze(2)
    outward = paddle.to_tensor(OUTWARD)
    iou, giou = iou_and_giou(distances_of(bins) * outward, truth)
    spread = distribution_focal(bins.reshape([*chosen.shape, 4, BINS]), truth * outward).mean(
        axis=2
    )

    found = varifocal(logit, iou.detach()) - varifocal(logit, paddle.zeros_like(logit))
    confidence = F.sigmoid(logits.detach().max(axis=2)) * positive
    totals = across_devices.average(paddle.stack([positive.sum(), confidence.sum()]))
    positives, confidences = totals.clip(min=1).unbind()
    return {
        "class": (background.sum() + (found * positive).sum()) / positives,
        "box": settings.box_weight * (confidence * (1 - giou)).sum() / confidences,
        "dfl": settings.dfl_weight * (confidence * spread).sum() / confidences,
    }
