"""Boxes and captions on BGR pictures."""

import colorsys
import math
from collections.abc import Sequence

import cv2
import numpy as np

from ppcommon.arrays import Array

_GOLDEN = 0.618034  # hues this far apart stay distinct for any number of classes


def class_colour(class_id: int) -> tuple[int, ...]:
    red, green, blue = colorsys.hsv_to_rgb((0.3 + class_id * _GOLDEN) % 1, 0.65, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def draw_boxes(picture: Array, boxes: Array, class_ids: Array, captions: Sequence[str]) -> Array:
    """Draw in place, the first box on top. An empty caption is left out."""
    height, width = picture.shape[:2]
    thickness = max(1, round((height + width) / 550))
    text_size = max(11, round((height + width) / 80))
    font = cv2.FontFace("sans")  # OpenCV's own, which falls back to one that has Chinese
    corners = np.rint(boxes).astype(int).tolist()
    rows = list(zip(corners, map(class_colour, class_ids.tolist()), captions, strict=True))[::-1]
    for (x1, y1, x2, y2), colour, _ in rows:
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, thickness)
    for (x1, y1, _, _), colour, caption in rows:
        if caption:
            length = cv2.getTextSize((0, 0), caption, (0, 0), font, text_size)[2] + 4
            line = round(text_size * 1.3)
            left, top = max(0, min(x1, width - length)), max(0, y1 - line)
            cv2.rectangle(picture, (left, top), (left + length, top + line), colour, cv2.FILLED)
            cv2.putText(picture, caption, (left + 2, top + text_size), (0, 0, 0), font, text_size)
    return picture


def fit(picture: Array, side: int) -> Array:
    """A copy whose longer side is `side`."""
    factor = side / max(picture.shape[:2])
    size = [max(1, round(length * factor)) for length in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def sheet(pictures: Sequence[Array], columns: int = 4) -> Array:
    """Pictures in a grid."""
    height, width = (max(picture.shape[axis] for picture in pictures) + 4 for axis in (0, 1))
    columns = min(columns, len(pictures))
    out = np.full((math.ceil(len(pictures) / columns) * height, columns * width, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height + 2, index % columns * width + 2
        out[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return out
