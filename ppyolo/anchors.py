"""Choosing anchors: those that came with the weights, or better ones for data that they cover poorly."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppyolo.config import YoloConfig
from ppyolo.stated_anchors import Anchors, anchors_beside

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
    log.info("They are refitted to %s, which cover %.0f%%.", _shown(new), 100 * better)
    return with_anchors(config, new)


def fit_to_files(config: YoloConfig, weights: Path, may_change: bool) -> YoloConfig:
    """Weights do not hold their anchors, and give wrong boxes with any others."""
    own = config.head.anchors
    if not may_change:
        log.info("Using the config's anchors: %s.", _shown(own))
        return config
    if (stated := anchors_beside(weights)) is None:
        log.warning(
            "No model.yml or PaddleDetection config beside %s states its anchors, so these are assumed: %s. "
            "If it was trained with others, its boxes will be wrong: put that file beside it, or set head.anchors.",
            *(weights, _shown(own)),
        )
        return config
    anchors, file = stated
    if len(anchors) != len(own):
        raise UserError(f"{file} states {len(anchors)} anchors, but this model has {len(own)}.")
    log.info("Using the anchors that %s states: %s.", file, _shown(anchors))
    return with_anchors(config, anchors)


def with_anchors(config: YoloConfig, anchors: Anchors) -> YoloConfig:
    return replace(config, head=replace(config.head, anchors=anchors))


def _shown(anchors: Anchors) -> str:
    return ", ".join(f"{width:g}×{height:g}" for width, height in anchors)
