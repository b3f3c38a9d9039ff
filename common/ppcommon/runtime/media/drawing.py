"""Boxes and captions on BGR pictures."""

import colorsys
import math
import threading
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from noto_cjk_sans_jp_regular import FONT_PATH
from PIL import Image, ImageDraw, ImageFont

from ppcommon.arrays import Array

_GOLDEN = 0.618034  # hues this far apart stay distinct for any number of classes
_LONGEST_CAPTION = 60
_TYPESETTING = threading.Lock()  # FreeType lets one thread at a time use a font


def class_colour(class_id: int) -> tuple[int, ...]:
    red, green, blue = colorsys.hsv_to_rgb((0.3 + class_id * _GOLDEN) % 1, 0.65, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def draw_boxes(picture: Array, boxes: Array, class_ids: Array, captions: Sequence[str]) -> Array:
    """Draw in place, the first box on top."""
    height, width = picture.shape[:2]
    thickness, text_size = (
        max(1, round((height + width) / 550)),
        max(11, round((height + width) / 80)),
    )
    corners = np.rint(boxes).astype(int).tolist()
    rows = list(zip(corners, map(class_colour, class_ids.tolist()), captions, strict=True))[::-1]
    for (x1, y1, x2, y2), colour, _ in rows:
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, thickness)
    for (x1, y1, _, _), colour, caption in rows:
        label = _label(caption[:_LONGEST_CAPTION], colour, text_size)[:height, :width]
        top = min(max(0, y1 - len(label)), height - len(label))
        left = min(max(0, x1), width - label.shape[1])
        picture[top : top + len(label), left : left + label.shape[1]] = label
    return picture


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """One font for Latin, Cyrillic, Chinese, Japanese and Korean, since servers often have none."""
    return ImageFont.truetype(str(FONT_PATH), size)


def _label(caption: str, colour: tuple[int, ...], size: int) -> Array:
    """Black on `colour`. Names and scores recur far more often than their pairs do."""
    paper = np.hstack([_word(word, size) for word in caption.split() or [""]])
    return cv2.multiply(cv2.cvtColor(paper, cv2.COLOR_GRAY2BGR), colour, scale=1 / 255)


@lru_cache(maxsize=1024)
def _word(word: str, size: int) -> Array:
    with _TYPESETTING:
        font = _font(size)
        paper = Image.new("L", (math.ceil(font.getlength(word) + size / 4), round(1.3 * size)), 255)
        ImageDraw.Draw(paper).text((size / 8, size), word, 0, font, anchor="ls")
    return np.asarray(paper)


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
