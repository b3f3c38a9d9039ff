"""Better anchors, for data that a model's own cover poorly."""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans

from ppcommon.arrays import Array
from ppcommon.progress import log
from ppyolo.config import Anchor, YoloConfig

Anchors = tuple[Anchor, ...]

_COVERED_IOU = 0.5
_POOR = 0.8  # of the objects covered
_MOST_OBJECTS = 20_000  # that new anchors are fitted to


def coverage(anchors: Array, sizes: Array) -> float:
    """The share of objects [n, 2] whose shape some anchor overlaps by at least half."""
    common = np.minimum(sizes[:, None], anchors).prod(axis=2)
    overlap = common / (sizes.prod(axis=1)[:, None] + anchors.prod(axis=1) - common)
    return float((overlap.max(axis=1) >= _COVERED_IOU).mean())


def fitted(sizes: Array, count: int) -> Array:
    """k-means on the logarithms, where equal distances are equal ratios. Smallest first."""
    random = np.random.default_rng(0)
    # The jitter stands for augmentation, and gives even a single object enough distinct shapes.
    points = np.log(random.choice(sizes, _MOST_OBJECTS)) + random.normal(0, 0.1, (_MOST_OBJECTS, 2))
    centres = np.resize(np.exp(kmeans(points, count, iter=3, seed=0)[0]), (count, 2))
    return centres[np.argsort(centres.prod(axis=1))].round(1).clip(min=1)


def fit_to_data(config: YoloConfig, sizes: Array, may_change: bool) -> YoloConfig:
    head = config.head
    covered = coverage(np.array(head.anchors), sizes)
    log.info("The anchors cover %.0f%% of the objects at IoU %s.", 100 * covered, _COVERED_IOU)
    if covered >= _POOR or not (may_change and head.refit_anchors):
        return config
    anchors = fitted(sizes, len(head.anchors))
    if (better := coverage(anchors, sizes)) <= covered:
        return config
    new = tuple(map(tuple, anchors.tolist()))
    log.info("They are refitted to %s, which cover %.0f%%.", shown(new), 100 * better)
    return with_anchors(config, new)


def with_anchors(config: YoloConfig, anchors: Anchors) -> YoloConfig:
    return replace(config, head=replace(config.head, anchors=anchors))


def shown(anchors: Anchors) -> str:
    return ", ".join(f"{width:g}×{height:g}" for width, height in anchors)
