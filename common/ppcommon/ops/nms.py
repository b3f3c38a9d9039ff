"""Non-maximum suppression in NumPy, so that checkpoints and exports share it."""

from dataclasses import replace

import numpy as np

from ppcommon.arrays import Array
from ppcommon.config import Nms

_BLOCK = 512
_FEW_PER_PLACE = 8


def suppress(
    boxes: Array, scores: Array, settings: Nms, agnostic: bool = False, exempt: float = np.inf
) -> tuple[Array, Array, Array]:
    """boxes [P, 4] and scores [P, K] → the prior, class and score of each survivor, best first.

    If `agnostic`, boxes suppress those of other classes too. The caps do not cut what scores
    above `exempt`.
    """
    flat = np.flatnonzero(scores > settings.score)
    values = scores.reshape(-1)[flat]
    priors, classes, kept = _survivors(boxes, flat, values, scores.shape[1], settings, agnostic)
    sure = values > exempt
    count = int(sure.sum())
    full = len(kept) == settings.max_detections and kept[-1] > exempt
    if full or count > settings.candidates_per_class:
        lifted = replace(
            settings,
            score=max(settings.score, exempt),
            max_detections=count,
            candidates_per_class=count,
        )
        crowd = _survivors(boxes, flat[sure], values[sure], scores.shape[1], lifted, agnostic)
        # Only better boxes affect a box, so the others are as they were, while there is room.
        rest = np.flatnonzero(kept <= exempt)[: max(0, settings.max_detections - len(crowd[0]))]
        priors, classes, kept = (
            np.concatenate([first, second[rest]])
            for first, second in zip(crowd, (priors, classes, kept), strict=True)
        )
    return priors, classes, kept


def _survivors(
    boxes: Array, flat: Array, values: Array, class_count: int, settings: Nms, agnostic: bool
) -> tuple[Array, Array, Array]:
    """Among the candidates at `flat` in the table of scores."""
    method = greedy_nms if settings.method == "greedy" else matrix_nms
    # Only better boxes affect a box, so if the best few fill the list, the rest need no sorting.
    few = _FEW_PER_PLACE * settings.max_detections
    floors = [np.partition(values, -few)[-few]] if len(values) > 2 * few else []
    for floor in [*floors, -np.inf]:
        chosen = np.flatnonzero(values >= floor)
        order = chosen[np.argsort(-values[chosen], kind="stable")]
        priors, classes = np.divmod(flat[order], class_count)
        kept, kept_scores = method(boxes[priors], values[order], classes * (not agnostic), settings)
        if len(kept) == settings.max_detections and kept_scores[-1] >= floor:
            break
    return priors[kept], classes[kept], kept_scores


def overlaps(a: Array, b: Array, margin: float = 0.0) -> Array:
    """IoU of every box of a [A, 4] with every box of b [B, 4]; `margin` is added to each side."""
    return _iou(a.T[:, :, None], b.T[:, None], margin)


def paired_overlaps(a: Array, b: Array) -> Array:
    """IoU of each box of a [n, 4] with the one at its place in b."""
    return _iou(a.T, b.T, 0.0)


def shares_inside(a: Array, b: Array) -> Array:
    """[A, B]: the share of each box of a [A, 4] that lies inside each box of b [B, 4]."""
    common = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return common.clip(0).prod(axis=2) / (a[:, 2:] - a[:, :2]).prod(axis=1).clip(1e-9)[:, None]


def _iou(a: Array, b: Array, margin: float) -> Array:
    """Of boxes whose sides are along the first axis."""
    width = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    common = (width + margin) * (height + margin) * ((width >= 0) & (height >= 0))
    area_a, area_b = ((x[2] - x[0] + margin) * (x[3] - x[1] + margin) for x in (a, b))
    return common / np.maximum(area_a + area_b - common, 1e-9)


def greedy_nms(boxes: Array, scores: Array, classes: Array, settings: Nms) -> tuple[Array, Array]:
    """Indices and scores of the survivors among candidates sorted best first.

    Candidates are visited in blocks, and only until the cap on detections is reached.
    """
    candidates = np.flatnonzero(_rank_in_class(classes) < settings.candidates_per_class)
    sides = np.ascontiguousarray(boxes.T)
    kept = candidates[:0]
    for start in range(0, len(candidates), _BLOCK // 4):
        block = candidates[start : start + _BLOCK // 4]
        rivals = np.concatenate([kept, block])
        # Most pairs are of different classes, and are never measured.
        comparable = (classes[rivals, None] == classes[block]) & (rivals[:, None] < block)
        better, worse = np.divmod(np.flatnonzero(comparable), len(block))
        iou = _iou(sides.take(rivals[better], axis=1), sides.take(block[worse], axis=1), 0.0)
        clash = iou > settings.iou
        kept = rivals[unbeaten(len(rivals), better[clash], worse[clash] + len(kept))]
        if len(kept) >= settings.max_detections:
            break
    best = kept[: settings.max_detections]
    return best, scores[best]


def unbeaten(count: int, better: Array, worse: Array) -> Array:
    """Who survives, if a survivor among `better` removes its partner in `worse`.

    Each pass settles one more link of every chain of overlaps, and chains are short.
    """
    alive = np.ones(count, bool)
    while True:
        before, alive = alive, np.ones(count, bool)
        alive[worse[before[better]]] = False
        if (alive == before).all():
            return alive


def matrix_nms(boxes: Array, scores: Array, classes: Array, settings: Nms) -> tuple[Array, Array]:
    """Indices and decayed scores of the survivors among candidates sorted best first.

    Only better boxes decay a box, and decay never raises a score. So the result is complete
    once the next candidate starts below the last place, and the full matrix is never built.
    """
    decayed = np.zeros_like(scores)
    worst_overlap = np.zeros_like(scores)
    for start in range(0, len(scores), _BLOCK):
        if np.count_nonzero(decayed[:start] > scores[start]) >= settings.max_detections:
            break
        for label in np.unique(classes[start : start + _BLOCK]):
            seen = np.flatnonzero(classes[: start + _BLOCK] == label)
            block = seen[seen >= start]
            iou = overlaps(boxes[seen], boxes[block], margin=1.0) * (seen[:, None] < block)
            worst_overlap[block] = iou.max(axis=0)
            decay = _decay(iou, worst_overlap[seen, None], settings)
            decayed[block] = scores[block] * decay.min(axis=0)
    best = np.argsort(-decayed, kind="stable")[: settings.max_detections]
    best = best[decayed[best] > settings.score]
    return best, decayed[best]


def _decay(iou: Array, compensation: Array, settings: Nms) -> Array:
    if settings.method == "matrix-gaussian":
        return np.exp(settings.sigma * (compensation**2 - iou**2))
    # An exact duplicate decays nobody: its original already has.
    return np.divide(1 - iou, 1 - compensation, out=np.ones_like(iou), where=compensation < 1)


def _rank_in_class(classes: Array) -> Array:
    order = np.argsort(classes, kind="stable")
    grouped = classes[order]
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    return rank
