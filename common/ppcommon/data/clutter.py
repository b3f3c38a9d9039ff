"""Made-up scenes with nothing in them, so that a model learns that not every shape is an object."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array, Size

_SHAPES = 40
_CORNERS = (3, 4, 4, 8, 24)
_GRAIN = 4  # octaves of noise


def clutter(size: Size, random: Generator) -> Array:
    """BGR. Shapes of every size lie over each other, as things do in a photograph."""
    height, width = size
    picture = cv2.resize(_colours(9, random).reshape(3, 3, 3), (width, height))
    count = int(random.integers(_SHAPES // 4, 2 * _SHAPES))
    radii = np.sort(0.5 * max(size) * 0.03 ** np.sqrt(random.random(count)))[::-1]
    centres = random.random((count, 2)) * (width, height)
    for radius, centre, colour in zip(radii, centres, _colours(count, random), strict=True):
        corners = _CORNERS[random.integers(len(_CORNERS))]
        outline = _polygon(corners) * random.uniform(0.3, 1.3, 2)
        if random.random() < 0.6:
            outline = outline @ random.normal(0, 0.7, (2, 2))
            outline *= random.uniform(0.8, 1.2, (corners, 1))
        cv2.fillPoly(picture, [(centre + radius * outline).astype(np.int32)], colour.tolist())
    picture = cv2.GaussianBlur(picture, (5, 5), random.uniform(0.3, 1.5))
    return cv2.add(picture, _grain(size, random), dtype=cv2.CV_8U)


@cache
def _polygon(corners: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _colours(count: int, random: Generator) -> Array:
    """Mostly dull, as real ones are."""
    tints = random.normal(0, random.uniform(5, 45), (count, 3))
    return (random.uniform(10, 245, (count, 1)) + tints).clip(0, 255).astype(np.uint8)


def _grain(size: Size, random: Generator) -> Array:
    grain = np.zeros((1, 1), np.float32)
    for octave in range(_GRAIN, 0, -1):
        height, width = (max(1, side >> octave) for side in size)
        noise = random.standard_normal((height, width), np.float32) * random.uniform(0, 14)
        grain = cv2.resize(grain, (width, height)) + noise
    return cv2.cvtColor(cv2.resize(grain, size[::-1]), cv2.COLOR_GRAY2BGR)
