"""How a picture becomes a network's input, and how boxes pass between the two."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.config import Fit, Interpolation
from ppcommon.files import PathLike
from ppcommon.runtime.media.pictures import read_header, read_picture

Rectangle = tuple[float, float, float, float]  # x1, y1, x2, y2

GREY = (114, 114, 114)  # around a letterboxed picture
_INTERPOLATIONS = {"bicubic": cv2.INTER_CUBIC, "bilinear": cv2.INTER_LINEAR}
_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Turn(NamedTuple):
    """Quarter turns clockwise, and then left swapped with right."""

    quarters: int = 0
    mirror: bool = False

    def inverse(self) -> "Turn":
        return self if self.mirror else Turn(-self.quarters % 4)

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.quarters % 2 else size

    def pixels(self, picture: Array) -> Array:
        if self.quarters % 4:
            picture = cv2.rotate(picture, _ROTATIONS[self.quarters % 4])
        return cv2.flip(picture, 1) if self.mirror else picture

    def boxes(self, boxes: Array, size: Size) -> Array:
        """Boxes [..., 4] of a picture that has `size` before the turn."""
        if self == UPRIGHT:
            return boxes
        (height, width), (x1, y1, x2, y2) = size, np.moveaxis(boxes, -1, 0)
        for _ in range(self.quarters % 4):
            x1, y1, x2, y2, height, width = height - y2, x1, height - y1, x2, width, height
        if self.mirror:
            x1, x2 = width - x2, width - x1
        return np.stack([x1, y1, x2, y2], axis=-1)


UPRIGHT = Turn()


@dataclass(frozen=True)
class Geometry:
    """A model's way of taking pictures in."""

    size: Size  # of the input
    fit: Fit = "stretch"
    interpolation: Interpolation = "bicubic"

    def resized(self, height: float, width: float) -> Size:
        """The size that a picture has within the input."""
        if self.fit == "stretch":
            return self.size
        scale = min(self.size[0] / height, self.size[1] / width)
        return max(1, math.floor(height * scale + 0.5)), max(1, math.floor(width * scale + 0.5))

    def tile(self, side: int) -> Size:
        """A window of the input's shape, whose longer side is `side`."""
        height, width = (max(1, side * length // max(self.size)) for length in self.size)
        return height, width

    def view(self, picture: Size, window: Rectangle | None = None, turn: Turn = UPRIGHT) -> "View":
        """A picture of that size, or a window on it, turned and then fitted to the input."""
        x1, y1, x2, y2 = window = window or (0, 0, picture[1], picture[0])
        sides = (x2 - x1, y2 - y1) if turn.quarters % 2 else (y2 - y1, x2 - x1)
        height, width = self.resized(*sides)
        top, left = (self.size[0] - height) // 2, (self.size[1] - width) // 2
        return View(self, picture, window, turn, (left, top, left + width, top + height))

    def read(self, path: PathLike) -> tuple[Array, Size]:
        """A picture and its full size. A JPEG is decoded no larger than the input can use."""
        needed = self.size if self.fit == "stretch" else self.resized(*read_header(path).size)
        return read_picture(path, needed)


@dataclass(frozen=True)
class View:
    """One picture's way into the input."""

    geometry: Geometry
    picture: Size  # its full size; it may be decoded smaller
    window: Rectangle  # what is shown, in the picture's pixels; it may overhang
    turn: Turn
    frame: tuple[int, int, int, int]  # where that lies in the input

    def pixels(self, picture: Array) -> Array:
        """The input, in the picture's own order of colours. What it does not cover is grey."""
        interpolation = _INTERPOLATIONS[self.geometry.interpolation]
        if self.window == (0, 0, self.picture[1], self.picture[0]):
            shown, target = picture, self.frame
        else:
            source, covered = self.visible(self.picture, picture.shape[:2])
            shown, target = cut(picture, source), tuple(covered.tolist())
        size = self.turn.size((target[3] - target[1], target[2] - target[0]))
        if not shown.size or not min(size):
            return filled(self.geometry.size, GREY)
        patch = self.turn.pixels(cv2.resize(shown, size[::-1], interpolation=interpolation))
        if patch.shape[:2] == self.geometry.size:
            return patch
        pixels = filled(self.geometry.size, GREY)
        cut(pixels, target)[:] = patch
        return pixels

    def to_input(self, boxes: Array) -> Array:
        size = self._unturned_frame()
        upright = moved(boxes, self.window, (0, 0, *size[::-1]))
        return self.turn.boxes(upright, size) + np.array(self.frame[:2] * 2, upright.dtype)

    def to_picture(self, boxes: Array) -> Array:
        if self.turn == UPRIGHT:
            return moved(boxes, self.frame, self.window)
        size = self._unturned_frame()
        boxes = boxes - np.array(self.frame[:2] * 2, boxes.dtype)
        upright = self.turn.inverse().boxes(boxes, self.turn.size(size))
        return moved(upright, (0, 0, *size[::-1]), self.window)

    def visible(self, full: Size, decoded: Size) -> tuple[Array, Array]:
        """What shows of a picture at the origin: in its pixels as decoded, and in the input's."""
        extent = np.tile(full[::-1], 2)
        part = np.array(self.window, np.float64).clip(0, extent)
        target = self.to_input(part).clip(self.frame[:2] * 2, self.frame[2:] * 2)
        source = part * np.tile(decoded[::-1], 2) / extent
        return np.rint(source).astype(int), np.rint(target).astype(int)

    def _unturned_frame(self) -> Size:
        x1, y1, x2, y2 = self.frame
        return self.turn.size((y2 - y1, x2 - x1))


def moved(boxes: Array, source: Rectangle | Array, target: Rectangle | Array) -> Array:
    """Float boxes [..., 4] under the map that takes one rectangle to another."""
    across = (target[2] - target[0]) / (source[2] - source[0])
    down = (target[3] - target[1]) / (source[3] - source[1])
    if source[0] or source[1]:
        boxes = boxes - np.array([source[0], source[1]] * 2, boxes.dtype)
    boxes = boxes * np.array([across, down] * 2, boxes.dtype)
    if target[0] or target[1]:
        boxes += np.array([target[0], target[1]] * 2, boxes.dtype)
    return boxes


def cut(picture: Array, rectangle: tuple[int, ...] | Array) -> Array:
    return picture[rectangle[1] : rectangle[3], rectangle[0] : rectangle[2]]


def filled(size: Size, colour: tuple[int, int, int]) -> Array:
    return cv2.repeat(np.array([[colour]], np.uint8), *size)
