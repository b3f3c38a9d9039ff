"""YOLO's decoding: grid-sensitive boxes and IoU-aware scores, in one pass over all levels."""

from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops import rows
from ppcommon.ops.cpu import anchors
from ppcommon.ops.dispatch import op
from ppcommon.ops.limits import LARGEST_LOG_SIZE


def anchor_boxes(centres: Tensor, sizes: Tensor, grid: Array, alpha: float) -> Tensor:
    """Logits [N, P, 2] of each → boxes [N, P, 4]. `grid` [P, 5] is column, row, stride, width, height."""
    stride = grid[:, [2, 2]]
    middle = rows.affine(
        rows.sigmoid(centres), alpha * stride, (grid[:, :2] - (alpha - 1) / 2) * stride
    )
    half = rows.affine(rows.exp(rows.at_most(sizes, LARGEST_LOG_SIZE)), grid[:, 3:] / 2, 0 * stride)
    return rows.concat([middle - half, middle + half])


@op(anchors.decode_anchors)
def decode_anchors(
    outputs: Tensor, quality: Tensor | None, grid: Array, alpha: float, quality_share: float
) -> tuple[Tensor, Tensor]:
    """outputs [N, P, 5 + K] and IoU logits [N, P, 1] → boxes and scores. It has no gradient.

    Confidence is objectness^(1 − share) · IoU^share.
    """
    centres, sizes, objectness, classes = rows.split(outputs, [2, 2, 1, outputs.shape[2] - 5])
    confidence = rows.sigmoid(objectness)
    if quality is not None:
        confidence = rows.power(confidence, 1 - quality_share) * rows.power(
            rows.sigmoid(quality), quality_share
        )
    return anchor_boxes(centres, sizes, grid, alpha), rows.sigmoid(classes) * confidence
