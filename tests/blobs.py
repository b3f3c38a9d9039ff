"""A network that needs no training: it finds white rectangles."""

from dataclasses import replace

import cv2
import numpy as np

from ppcommon.config import Config
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline


def blob_pipeline(size=(128, 128), least=1, echoes=1, short=0, **changes):
    """It misses what is under `least` pixels, gives each box `echoes` times, and stops `short`
    of the input's edges, as trained models do."""

    def one(pixels):
        rows = cv2.connectedComponentsWithStats((pixels[:, :, 0] > 200).astype(np.uint8))[2][1:, :4]
        rows = rows[rows[:, 2:].min(axis=1) >= least]
        boxes = np.concatenate([rows[:, :2], rows[:, :2] + rows[:, 2:]], axis=1)
        boxes = boxes.clip(short, np.array(size[::-1] * 2) - short).repeat(echoes, axis=0)
        return boxes.astype(np.float32), np.linspace(0.9, 0.6, len(boxes), dtype="f4")[:, None]

    def network(batch, floor=0):
        return tuple(zip(*map(one, batch), strict=True))

    return Pipeline(
        replace(Card.of("picodet", "blobs", ["blob"], Config(size)), **changes), network
    )


def grid(count, pitch, sides):
    """A picture of `count` by `count` rectangles of that width and height, and their boxes."""
    picture = np.zeros((count * pitch, count * pitch, 3), np.uint8)
    corners = np.mgrid[:count, :count].reshape(2, -1).T * pitch + 2
    boxes = np.concatenate([corners, corners + sides], axis=1)
    for x1, y1, x2, y2 in boxes:
        picture[y1:y2, x1:x2] = 255
    return picture, boxes
