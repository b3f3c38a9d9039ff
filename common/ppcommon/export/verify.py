"""Comparing an export with the checkpoint it came from."""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.config import Nms
from ppcommon.ops.nms import suppress
from ppcommon.runtime.card import Card

# Score and box (in input pixels at 320) by precision.
_TOLERANCES = {"fp32": (2e-3, 0.25), "fp16": (4e-2, 6.0)}
_NEAR_CUT = 1.5  # a detection this close to the score threshold may fall on either side of it


def tolerances(precision: str, card: Card) -> tuple[float, float]:
    score, box = _TOLERANCES[precision]
    return score, box * max(1, max(card.size) / 320)


def raw_fault(
    ours: tuple[Array, Array], theirs: tuple[Array, Array], limits: tuple[float, float]
) -> str | None:
    """What differs between the checkpoint's boxes and scores and the export's, if anything."""
    if [array.shape for array in ours] != [array.shape for array in theirs]:
        return f"its outputs have shapes {[array.shape for array in theirs]}"
    # A box far larger than the input, from an exponential, is as exact as its size allows.
    sizes = np.maximum(1, (ours[0][..., 2:] - ours[0][..., :2]).max(axis=-1, keepdims=True) / 320)
    box, score = (np.abs(ours[0] - theirs[0]) / sizes).max(), np.abs(ours[1] - theirs[1]).max()
    if score <= limits[0] and box <= limits[1]:
        return None
    return f"scores differ by up to {score:.2g} and boxes by {box:.2g} pixels"


def sure_detections(
    boxes: Array, scores: Array, card: Card, nms: Nms, margin: float
) -> tuple[Array, Array]:
    """What NMS inside the graph must give for one picture, each detection as a prior of its own."""
    boxes = boxes.clip(0, card.size[::-1] * 2)
    priors, classes, kept = suppress(boxes, scores, nms)
    cut = kept[-1] + margin if len(kept) == nms.max_detections else _NEAR_CUT * nms.score
    sure = np.flatnonzero(kept > cut)
    table = np.zeros((len(sure), scores.shape[1]), np.float32)
    table[np.arange(len(sure)), classes[sure]] = kept[sure]
    return boxes[priors[sure]], table
