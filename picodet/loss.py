"""Focal, GIoU and distribution focal losses over a padded batch.

Only the background term is dense. The rest is computed on a fixed number of slots per picture
that is sure to hold every positive, so no shape depends on a value and a GPU is never waited for.
"""

import paddle
import paddle.nn.functional as F
from paddle import Tensor

from picodet.assigners import atss, simota, task_aligned
from picodet.config import Loss
from picodet.priors import BINS, BOX_CHANNELS, OUTWARD, boxes_of, distances_of
from ppcommon.layers.model import Outputs, Targets, grids_of
from ppcommon.layers.priors import priors_of, priors_on_device
from ppcommon.layers.unlabelled import silenced, unlabelled_at
from ppcommon.ops import across_devices, rows
from ppcommon.ops.boxes import PAIRS_AT_ONCE, iou_and_giou
from ppcommon.ops.constants import constant
from ppcommon.ops.losses import (
    VARIFOCAL_ALPHA,
    distribution_focal,
    focal_background,
    quality_focal,
    varifocal,
)

# Each class loss, and the factor on p² · BCE that it comes to where the target is 0.
_CLASS_LOSSES = {"vfl": (varifocal, VARIFOCAL_ALPHA), "qfl": (quality_focal, 1.0)}


def picodet_loss(
    levels: Outputs,
    targets: Targets,
    settings: Loss,
    aligned: bool = False,
    progress: float = 0.0,
) -> dict[str, Tensor]:
    """`aligned` is for v2's head, whose last channel scales every class's score."""
    outputs = rows.from_maps([level.raw for level in levels])
    outputs = _with_alignment(outputs) if aligned else outputs
    classes = outputs.shape[2] - BOX_CHANNELS
    class_loss, alpha = _CLASS_LOSSES[settings.classes]
    assigner = "atss" if progress < settings.atss_until else settings.assigner

    def assigned(outputs: Tensor, background: Tensor) -> Tensor:
        with paddle.no_grad():
            given = outputs.detach(), background.detach()
            return assign(levels, *given, targets, assigner, settings.box_cost)

    if targets.unlabelled is None:
        background = focal_background(outputs, classes)
        owners = assigned(outputs, background)
    else:
        # Such a class may have some boxes too. They compete for priors by it, and are taught it.
        _, priors, channels = outputs.shape
        unlabelled = unlabelled_at(targets.unlabelled, levels, priors, channels)
        boxed = F.one_hot(targets.classes, channels) * targets.weights.unsqueeze(2)
        judged = silenced(outputs.detach(), unlabelled & (boxed.sum(axis=1, keepdim=True) == 0))
        owners = assigned(judged, focal_background(judged, classes))
        taught = rows.take(boxed, owners.clip(min=0)) * (owners >= 0).astype("float32").unsqueeze(2)
        outputs = silenced(outputs, unlabelled & (taught == 0))
        background = focal_background(outputs, classes)

    most = {"atss": atss.PER_LEVEL * len(levels), "task-aligned": task_aligned.PER_OBJECT}
    objects = targets.boxes.shape[1]
    owners, chosen = owners.topk(
        min(owners.shape[1], most.get(assigner, simota.CANDIDATES) * objects), axis=1
    )
    positive, owners = (owners >= 0).astype("float32"), owners.clip(min=0)
    logits, bins = rows.split(rows.take(outputs, chosen), [classes, BOX_CHANNELS])
    logit = (logits * F.one_hot(rows.take(targets.classes, owners), classes)).sum(axis=2)

    # Boxes are compared in strides, around their prior.
    priors = paddle.gather(priors_on_device(levels), chosen.flatten())
    x, y, stride = priors.reshape([*chosen.shape, 3]).unbind(2)
    truth = (
        rows.take(targets.boxes, owners) - paddle.stack([x, y, x, y], axis=2)
    ) / stride.unsqueeze(2)
    outward = constant(OUTWARD, outputs)
    iou, giou = iou_and_giou(distances_of(bins) * outward, truth)
    spread = distribution_focal(bins.reshape([*chosen.shape, 4, BINS]), truth * outward).mean(
        axis=2
    )

    quality = iou.detach()
    if assigner == "task-aligned":
        membership = F.one_hot(owners, objects) * positive.unsqueeze(2)
        quality = task_aligned.aligned_quality(F.sigmoid(logit.detach()), quality, membership)
    found = class_loss(logit, quality) - class_loss(logit, paddle.zeros_like(logit))
    # Under mixup an object is there by its picture's share, and is background for the rest.
    share = positive * rows.take(targets.weights, owners)
    # v2 weighs boxes by their targets and divides all by that total; the paper's model uses scores.
    weight = share * (quality if aligned else F.sigmoid(logits.detach().max(axis=2)))
    totals = paddle.stack([(weight if aligned else share).sum(), weight.sum()])
    class_total, box_total = across_devices.average(totals).clip(min=1).unbind()
    return {
        "class": (alpha * background.sum() + (found * share).sum()) / class_total,
        "box": settings.box_weight * (weight * (1 - giou)).sum() / box_total,
        "dfl": settings.dfl_weight * (weight * spread).sum() / box_total,
    }


def assign(
    levels: Outputs,
    outputs: Tensor,
    background: Tensor,
    targets: Targets,
    assigner: str,
    box_cost: float,
) -> Tensor:
    """Each prior's object, or −1: [N, P]. Crowded batches are taken a few pictures at a time."""
    grid, classes = priors_of(levels), outputs.shape[2] - BOX_CHANNELS
    priors, original = priors_on_device(levels), assigner == "simota-original"
    if original:
        background = F.softplus(outputs[:, :, :classes]).sum(axis=2)
    _, bins = rows.split(outputs, [classes, BOX_CHANNELS])  # a slice is slow to copy
    whole = (outputs, background, boxes_of(bins, grid), *targets[:3])
    step, owners = max(1, PAIRS_AT_ONCE // (targets.boxes.shape[1] * len(grid))), []
    for start in range(0, outputs.shape[0], step):
        logits, costs, boxes, *fields = (tensor[start : start + step] for tensor in whole)
        if assigner == "atss":
            owners.append(
                atss.atss(
                    priors,
                    [height * width for height, width, _ in grids_of(levels)],
                    Targets(*fields),
                )
            )
        elif assigner == "task-aligned":
            owners.append(task_aligned.task_aligned(logits, boxes, priors, Targets(*fields)))
        else:
            owners.append(
                simota.simota(logits, costs, boxes, priors, Targets(*fields), box_cost, original)
            )
    return paddle.concat(owners)


def _with_alignment(outputs: Tensor) -> Tensor:
    """Rows whose class logits are those of v2's scores, √(σ(class) · σ(alignment))."""
    logits, bins, alignment = rows.split(
        outputs, [outputs.shape[2] - BOX_CHANNELS - 1, BOX_CHANNELS, 1]
    )
    scores = (F.sigmoid(logits) * F.sigmoid(alignment) + 1e-9).sqrt()
    return rows.concat([(scores / (1 + 1e-7 - scores)).log(), bins])
