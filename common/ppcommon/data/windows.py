"""Expand and crop, drawn as one window so that the picture is warped only once."""

import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array, Size
from ppcommon.config import Augment
from ppcommon.ops.nms import overlaps

_CROP_THRESHOLDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, None)
_CROP_TRIES = 50


def draw_window(size: Size, boxes: Array, augment: Augment, random: Generator) -> Array:
    """The region to show, as x1, y1, x2, y2 in the picture's pixels. It may overhang the picture."""
    extent = np.array(size[::-1], np.float64)
    window = np.concatenate([[0, 0], extent])
    if augment.expand and random.random() < 0.5:
        canvas = extent * random.uniform(1, 4)
        corner = -random.uniform(0, canvas - extent)
        window = np.concatenate([corner, corner + canvas])
    if len(boxes) and random.random() < augment.crop:
        window = _crop(window, boxes, random)
    return window


def centred_in(windows: Array, boxes: Array) -> Array:
    """[W, 4] and [G, 4] → [W, G]: whether the box's centre lies in the window."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return ((windows[:, None, :2] <= centres) & (centres < windows[:, None, 2:])).all(axis=2)


def _crop(canvas: Array, boxes: Array, random: Generator) -> Array:
    extent = canvas[2:] - canvas[:2]
    for index in random.permutation(len(_CROP_THRESHOLDS)):
        if (threshold := _CROP_THRESHOLDS[index]) is None:
            break
        scale = random.uniform(0.3, 1, _CROP_TRIES)
        root = np.sqrt(random.uniform(np.maximum(0.5, scale**2), np.minimum(2, scale**-2)))
        sides = extent * np.stack([scale * root, scale / root], axis=1)
        corners = canvas[:2] + random.random((_CROP_TRIES, 2)) * (extent - sides)
        windows = np.concatenate([corners, corners + sides], axis=1)
        windows = windows[overlaps(windows, boxes).max(axis=1) >= threshold]
        windows = windows[centred_in(windows, boxes).any(axis=1)]
        if len(windows):
            return windows[0]
    return canvas
