"""SimOTA's fused CPU form. It keeps no matrix of pairs, so its memory does not grow with objects."""

import math

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.layers.model import Targets
from ppcommon.ops.cpu.jit import parallel, serial
from ppcommon.ops.cpu.memory import view, wrap
from ppcommon.ops.losses import VARIFOCAL_ALPHA

RADIUS = 2.5  # strides from an object's centre
CANDIDATES = 10
FALLBACK = 1e4  # above any real cost, and small enough to leave float32 a thousandth of a pixel


def simota(
    rows: Tensor,
    background: Tensor,
    boxes: Tensor,
    priors: Tensor,
    targets: Targets,
    box_cost: float,
    original: bool,
) -> Tensor:
    owners = np.full(background.shape, -1, np.int64)
    arrays = map(view, (rows, background, boxes, priors, *targets[:3]))
    _assign(*arrays, (float(box_cost), original), owners)
    return wrap(owners)


@parallel
def _assign(
    rows: Array,
    background: Array,
    boxes: Array,
    priors: Array,
    objects: Array,
    classes: Array,
    weights: Array,
    costing: tuple[float, bool],
    owners: Array,
) -> None:
    for n in prange(len(rows)):
        truth = (objects[n], classes[n], weights[n])
        _assign_picture(rows[n], background[n], boxes[n], priors, truth, costing, owners[n])


@serial
def _assign_picture(
    rows: Array,
    background: Array,
    boxes: Array,
    priors: Array,
    truth: tuple[Array, Array, Array],
    costing: tuple[float, bool],
    owners: Array,
) -> None:
    objects, classes, weights = truth
    box_cost, original = costing
    count = len(priors)
    allowed = np.zeros(count, np.bool_)
    for g in range(len(objects)):
        if weights[g] > 0:
            for p in range(count):
                inside, central, _ = _place(priors, p, objects, g)
                allowed[p] |= inside or central

    takers = np.zeros(count, np.int32)
    lowest, cheapest_object = np.full(count, np.inf), np.zeros(count, np.int64)
    values, places = np.empty((2, CANDIDATES)), np.empty((2, CANDIDATES), np.int64)
    for g in range(len(objects)):
        if weights[g] <= 0:
            continue
        values[0], values[1], places[:] = 0.0, np.inf, -1
        for p in range(count):
            if not allowed[p]:
                continue
            iou, giou = _overlap(boxes, p, objects, g)
            inside, central, distance = _place(priors, p, objects, g)
            cost = FALLBACK + distance
            if inside and central and original:
                cost = min(
                    background[p] - rows[p, classes[g]] - box_cost * math.log(iou + 1e-7), FALLBACK
                )
            elif inside and central:
                own_class = _varifocal_change(rows[p, classes[g]], iou)
                cost = min(
                    VARIFOCAL_ALPHA * background[p] + own_class + box_cost * (1 - giou), FALLBACK
                )
            if -iou < values[0, -1]:
                _insert(values[0], places[0], -iou, p)
            if cost < values[1, -1]:
                _insert(values[1], places[1], cost, p)
            if cost < lowest[p]:
                lowest[p], cheapest_object[p] = cost, g
        for p in places[1, : max(1, int(-values[0].sum()))]:
            if p >= 0:
                takers[p] += 1
                owners[p] = g
    for p in range(count):
        if takers[p] > 1:
            owners[p] = cheapest_object[p]


@serial
def _place(priors: Array, p: int, objects: Array, g: int) -> tuple[bool, bool, float]:
    """Whether the prior is inside the object and near its centre, and how far from that."""
    x, y, reach = priors[p, 0], priors[p, 1], RADIUS * priors[p, 2]
    x1, y1, x2, y2 = objects[g, 0], objects[g, 1], objects[g, 2], objects[g, 3]
    dx, dy = x - (x1 + x2) / 2, y - (y1 + y2) / 2
    inside = (x1 < x) & (x < x2) & (y1 < y) & (y < y2)
    return inside, (abs(dx) < reach) & (abs(dy) < reach), math.sqrt(dx * dx + dy * dy)


@serial
def _overlap(a: Array, i: int, b: Array, j: int) -> tuple[float, float]:
    width = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0])
    height = min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1])
    common = max(width, 0) * max(height, 0)
    widths, heights = (a[i, 2] - a[i, 0], b[j, 2] - b[j, 0]), (a[i, 3] - a[i, 1], b[j, 3] - b[j, 1])
    union = widths[0] * heights[0] + widths[1] * heights[1] - common + 1e-9
    hull = (widths[0] + widths[1] - width) * (heights[0] + heights[1] - height) + 1e-9
    return common / union, common / union - (hull - union) / hull


@serial
def _varifocal_change(logit: float, iou: float) -> float:
    """What a class's varifocal loss gains when its target goes from 0 to `iou`."""
    if iou <= 0:
        return 0.0
    softplus = max(logit, 0) + math.log1p(math.exp(-abs(logit)))
    return iou * (softplus - logit * iou) - VARIFOCAL_ALPHA * softplus / (1 + math.exp(-logit)) ** 2


@serial
def _insert(values: Array, places: Array, value: float, place: int) -> None:
    """Put `value` into an ascending list, whose last item falls out."""
    i = len(values) - 1
    while i > 0 and value < values[i - 1]:
        values[i], places[i] = values[i - 1], places[i - 1]
        i -= 1
    values[i], places[i] = value, place
