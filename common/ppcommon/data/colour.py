"""Colour distortion of 8-bit BGR pictures, in the style of Pillow's enhancers."""

import cv2
import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array

_LUMA = np.array([0.114, 0.587, 0.299])


def distort(picture: Array, random: Generator) -> Array:
    """Brightness, contrast, saturation and hue in random order, each with probability one half."""
    for step in random.permutation(4):
        if random.random() < 0.5:
            change = (brightness, contrast, saturation, hue)[step]
            picture = change(picture, random.uniform(*((-18, 18) if change is hue else (0.5, 1.5))))
    return picture


def brightness(picture: Array, factor: float) -> Array:
    return cv2.convertScaleAbs(picture, alpha=factor)


def contrast(picture: Array, factor: float) -> Array:
    grey = _LUMA @ cv2.mean(picture)[:3]
    return cv2.addWeighted(picture, factor, picture, 0, grey * (1 - factor))


def saturation(picture: Array, factor: float) -> Array:
    return cv2.transform(picture, factor * np.eye(3) + (1 - factor) * _LUMA)


def hue(picture: Array, shift: float) -> Array:
    """`shift` is on a scale that wraps at 256."""
    hsv = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)
    hsv[:, :, 0] += np.uint8(round(shift) % 256)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL, dst=hsv)
