"""PP-YOLO's loss. Only objectness is dense; the other terms are taken on one slot per object."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from ppcommon.layers.model import Outputs, Targets, grids_of
from ppcommon.layers.unlabelled import silenced, unlabelled_at
from ppcommon.ops import rows
from ppcommon.ops.anchor_decoding import anchor_boxes
from ppcommon.ops.boxes import best_iou, iou
from ppcommon.ops.losses import binary_cross_entropy
from ppyolo.config import Head, Loss
from ppyolo.head import anchor_rows, grid_of
from ppyolo.targets import Positives, positives

_IOU_WEIGHT = 2.5
_LARGEST_LOG_SIZE = 20.0  # keeps a wild prediction's area finite


def yolo_loss(levels: Outputs, targets: Targets, head: Head, settings: Loss) -> dict[str, Tensor]:
    outputs, quality = anchor_rows(levels, head.iou_aware)
    count, _, fields = outputs.shape
    wanted = positives(targets, grids_of(levels), head.anchors, fields - 5)
    centre, log_size, objectness, classes = rows.split(
        rows.take(outputs, wanted.rows), [2, 2, 1, fields - 5]
    )

    offset = head.alpha * F.sigmoid(centre) - (head.alpha - 1) / 2
    xy = (
        (offset - wanted.centre).abs()
        if head.grid_sensitive
        else binary_cross_entropy(centre, wanted.centre)
    )
    growth = (log_size.clip(max=_LARGEST_LOG_SIZE) - wanted.log_size).exp()
    overlap = iou(_box(offset, wanted.size * growth), _box(wanted.centre, wanted.size))
    box_weight = wanted.weight * wanted.size_weight
    terms = {
        "xy": box_weight * xy.sum(axis=2),
        "wh": box_weight * (log_size - wanted.log_size).abs().sum(axis=2),
        "objectness": wanted.weight * F.softplus(-objectness.squeeze(2)),
        "class": wanted.weight * binary_cross_entropy(classes, wanted.class_bits).sum(axis=2),
    }
    if settings.iou:
        terms["iou"] = _IOU_WEIGHT * box_weight * (1 - overlap.square())
    if quality is not None:
        predicted = rows.take(quality, wanted.rows).squeeze(2)
        terms["iou_aware"] = wanted.weight * binary_cross_entropy(predicted, overlap.detach())
    losses = {name: term.sum() / count for name, term in terms.items()}

    with paddle.no_grad():
        boxes = anchor_boxes(
            outputs[:, :, :2], outputs[:, :, 2:4], grid_of(levels, head), head.alpha
        )
        negative = (best_iou(boxes, targets.boxes) <= settings.ignore_above) & ~_taken(
            wanted, outputs.shape[1]
        )
    absent = _absent_logit(outputs, levels, targets)
    losses["objectness"] += (F.softplus(absent) * negative.astype("float32")).sum() / count
    return losses


def _absent_logit(outputs: Tensor, levels: Outputs, targets: Targets) -> Tensor:
    """[N, P]: the logit of what an anchor without an object is known not to hold.

    That is any object, unless a class is unlabelled there. Objectness is that class's too, so what
    is then lowered is the best score of the labelled classes: objectness · class.
    """
    objectness = outputs[:, :, 4]
    if targets.unlabelled is None:
        return objectness
    classes = outputs[:, :, 5:]
    unlabelled = unlabelled_at(targets.unlabelled, levels, *classes.shape[1:])
    best = silenced(classes, unlabelled).max(axis=2)
    product = -paddle.stack([-objectness, -best, -objectness - best]).logsumexp(axis=0)
    return paddle.where(unlabelled.any(axis=2), product, objectness)


def _box(centre: Tensor, size: Tensor) -> Tensor:
    return paddle.concat([centre - size / 2, centre + size / 2], axis=2)


def _taken(wanted: Positives, anchors: int) -> Tensor:
    """[N, P]: whether an anchor answers for an object."""
    count = wanted.rows.shape[0]
    places = (wanted.rows + paddle.arange(count).unsqueeze(1) * anchors).flatten()
    weights = paddle.scatter(
        paddle.zeros([count * anchors]), places, wanted.weight.flatten(), overwrite=False
    )
    return weights.reshape([count, anchors]) > 0
