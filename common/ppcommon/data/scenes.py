"""One training picture composed of others: each is zoomed, shifted and turned into a cell of it."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array, Size
from ppcommon.config import Augment
from ppcommon.data.augment import Example
from ppcommon.data.colour import distort
from ppcommon.data.dataset import Sample
from ppcommon.runtime.geometry import Turn, cut, moved

_INTERPOLATIONS = (cv2.INTER_CUBIC, cv2.INTER_LINEAR, cv2.INTER_AREA)
_SQUEEZE = 0.1  # the most that each side is scaled against the other, as a logarithm
_SHIFT = 0.1  # of a cell: how far a picture may slide past its edge
_VISIBLE = 0.3  # an object that shows less of its area is no longer labelled
_LEGIBLE = 12  # pixels: zooming out stops before a picture's typical object is smaller
_ALWAYS_ALLOWED = 0.85  # the zoom that even pictures of tiny objects get


class Piece(NamedTuple):
    sample: Sample
    picture: Array  # it may be decoded small
    scale: Array  # input pixels for each of the picture's, across and down, when predicting
    focus: Array | None  # the box of an object that should show


def composed(
    pieces: Sequence[Piece], canvas: Array, augment: Augment, random: Generator
) -> Example:
    """One piece over the whole BGR `canvas`, which is drawn on, or four as a mosaic."""
    height, width = canvas.shape[:2]
    cells = [(0, 0, width, height)] if len(pieces) == 1 else _quarters((height, width), random)
    boxes, classes = [], []
    for piece, cell in zip(pieces, cells, strict=True):
        turn = Turn(
            int(random.integers(4)) if augment.turn else 0,
            bool(augment.flip and random.random() < 0.5),
        )
        # The piece is drawn upright, on a cell that is turned the other way for the while.
        region = np.ascontiguousarray(turn.inverse().pixels(cut(canvas, cell)))
        piece = piece._replace(scale=piece.scale[::-1]) if turn.quarters % 2 else piece
        scale = _zoomed(piece, region.shape[:2], len(pieces) > 1, augment, random)
        objects = _draw(piece, scale, region, augment, random)
        cut(canvas, cell)[:] = turn.pixels(region)
        boxes.append(turn.boxes(objects["box"], region.shape[:2]) + cell[:2] * 2)
        classes.append(objects["class_id"])
    ids = np.concatenate(classes)
    pixels = cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB)
    unlabelled = list(zip(cells, (piece.sample.unlabelled for piece in pieces), strict=True))
    return Example(pixels, np.concatenate(boxes), ids, np.ones(len(ids)), unlabelled)


def _quarters(size: Size, random: Generator) -> list[tuple[int, int, int, int]]:
    y, x = (int(side * random.uniform(0.35, 0.65)) for side in size)
    spans = product([(0, x), (x, size[1])], [(0, y), (y, size[0])])
    cells = [(x1, y1, x2, y2) for (x1, x2), (y1, y2) in spans]
    return [cells[index] for index in random.permutation(4)]


def _zoomed(piece: Piece, cell: Size, mosaic: bool, augment: Augment, random: Generator) -> Array:
    """The piece's scale, across and down. Alone, it is most often near its own."""
    least, most = augment.zoom_range
    if len(boxes := piece.sample.objects["box"]):
        typical = np.median(np.sqrt(_areas(boxes) * piece.scale.prod()))
        least = max(least, min(_LEGIBLE / max(typical, 1), _ALWAYS_ALLOWED, most))
    if piece.focus is not None:
        sides = (piece.focus[2:] - piece.focus[:2]) * piece.scale
        most = np.clip(1.1 * (cell[::-1] / sides.clip(min=1)).min(), least, most)
    low, high = math.log(least), math.log(most)
    if mosaic or low >= high:
        zoom = random.uniform(low, max(low, high))
    else:
        zoom = random.triangular(low, np.clip(0, low, high), high)
    return piece.scale * np.exp(zoom + random.uniform(-_SQUEEZE, _SQUEEZE) * np.array([1, -1]))


def _corner(piece: Piece, scale: Array, cell: Size, random: Generator) -> Array:
    """Where the picture's top left corner goes: it covers the cell, or lies within it."""
    room = np.array(cell[::-1])
    slack = room - piece.sample.size[::-1] * scale
    low, high = np.minimum(slack, 0) - _SHIFT * room, np.maximum(slack, 0) + _SHIFT * room
    if piece.focus is not None:
        limits = np.sort([-piece.focus[:2] * scale, room - piece.focus[2:] * scale], axis=0)
        low, high = low.clip(*limits), high.clip(*limits)
    return random.uniform(low, high)


def _draw(piece: Piece, scale: Array, region: Array, augment: Augment, random: Generator) -> Array:
    """Draws on `region`, and gives the objects that show there."""
    sample, cell = piece.sample, region.shape[:2]
    corner = _corner(piece, scale, cell, random)
    whole = np.concatenate([corner, corner + sample.size[::-1] * scale])
    decoded = np.array([0, 0, *piece.picture.shape[1::-1]])
    target = np.rint(whole).clip(0, cell[::-1] * 2).astype(int)
    source = np.rint(moved(target.astype(float), whole, decoded))
    source = source.clip(0, np.tile(decoded[2:], 2)).astype(int)
    objects = sample.objects[~sample.objects["crowd"]]
    if min(*(source[2:] - source[:2]), *(target[2:] - target[:2])) < 1:
        return objects[:0]
    interpolation = int(random.choice(_INTERPOLATIONS))
    patch = cv2.resize(
        cut(piece.picture, source), target[2:] - target[:2], interpolation=interpolation
    )
    cut(region, target)[:] = distort(patch, random) if augment.distort else patch

    boxes = moved(moved(objects["box"], (0, 0, *sample.size[::-1]), decoded), source, target)
    objects["box"] = boxes.clip(np.tile(target[:2], 2), np.tile(target[2:], 2))
    return objects[_areas(objects["box"]) > _VISIBLE * _areas(boxes)]


def _areas(boxes: Array) -> Array:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
