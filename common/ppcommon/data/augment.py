"""One training picture: mixup, expand, crop and resize as a single warp, then colour and flip."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array
from ppcommon.config import Augment
from ppcommon.data.colour import distort
from ppcommon.data.dataset import Sample
from ppcommon.data.windows import centred_in, draw_window
from ppcommon.runtime.geometry import GREY, Geometry, Turn, cut, filled, moved

_EXPAND_FILL = (104, 116, 124)  # the mean pixel, as BGR
_MIRROR = Turn(mirror=True)


class Example(NamedTuple):
    pixels: Array  # RGB [H, W, 3]
    boxes: Array  # [G, 4]
    classes: Array  # [G]
    weights: Array  # [G]
    # Boxes that cover it, each with the classes that may be there and have no box.
    unlabelled: Sequence[tuple[Sequence[int], frozenset[int]]] = ()


def augmented(
    sources: Sequence[tuple[Sample, Array]],
    geometry: Geometry,
    interpolation: int,
    augment: Augment,
    random: Generator,
) -> Example:
    """`sources` holds one sample with its picture, or two to mix. A picture may be decoded small."""
    share = random.beta(1.5, 1.5) if len(sources) == 2 else 1.0
    objects = [sample.objects[~sample.objects["crowd"]] for sample, _ in sources]
    canvas = (
        max(sample.size[0] for sample, _ in sources),
        max(sample.size[1] for sample, _ in sources),
    )
    window = draw_window(canvas, np.concatenate([part["box"] for part in objects]), augment, random)

    view = geometry.view(canvas, tuple(window.tolist()))
    _, shown = view.visible(canvas, canvas)
    region = np.zeros((shown[3] - shown[1], shown[2] - shown[0], 3), np.uint8)
    parts = []
    for (sample, picture), part, weight in zip(sources, objects, (share, 1 - share), strict=False):
        source, target = view.visible(sample.size, picture.shape[:2])
        if min(source[2:] - source[:2]) < 1 or min(target[2:] - target[:2]) < 1:
            continue
        patch = cv2.resize(
            cut(picture, source), target[2:] - target[:2], interpolation=interpolation
        )
        if len(sources) == 1:
            region = patch
        else:
            place = cut(region, target - np.tile(shown[:2], 2))
            place[:] = cv2.addWeighted(place, 1, patch, weight, 0)
        part = part[centred_in(window[None], part["box"])[0]]
        decoded_scale = np.tile(np.divide(picture.shape[1::-1], sample.size[::-1]), 2)
        boxes = moved(part["box"] * decoded_scale, source, target)
        boxes = boxes.clip(np.tile(target[:2], 2), np.tile(target[2:], 2))
        parts.append((boxes, part["class_id"], np.full(len(part), weight)))

    pixels = distort(region, random) if augment.distort and region.size else region
    if pixels.shape[:2] != geometry.size:
        region, pixels = pixels, filled(geometry.size, GREY)
        frame = cut(pixels, view.frame)
        if frame.shape != region.shape:
            frame[:] = filled(frame.shape[:2], _EXPAND_FILL)
        cut(pixels, shown)[:] = region
    empty = np.zeros((0, 4)), np.zeros(0, np.int32), np.zeros(0)
    boxes, classes, weights = map(np.concatenate, zip(empty, *parts, strict=True))
    if augment.flip and random.random() < 0.5:
        pixels, boxes = _MIRROR.pixels(pixels), _MIRROR.boxes(boxes, geometry.size)
    real = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 1e-2
    return Example(
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), boxes[real], classes[real], weights[real]
    )
