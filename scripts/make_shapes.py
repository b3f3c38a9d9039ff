"""Writes a small COCO data set of coloured shapes on cluttered backgrounds."""

import argparse
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array
from ppcommon.files import write_json
from ppcommon.ops.nms import overlaps
from ppcommon.runtime.media.pictures import write_picture

CORNERS = {"triangle": 3, "square": 4, "disc": 48}
HEIGHT, WIDTH = 300, 360


def draw_picture(random: Generator) -> tuple[Array, list[tuple[int, list[int]]]]:
    """A picture, and each shape's category id and x, y, width, height."""
    blotches = random.integers(30, 110, (4, 5, 3), np.uint8)
    picture = cv2.resize(blotches, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    for start, end in random.integers(0, WIDTH, (5, 2, 2)).tolist():
        cv2.line(picture, start, end, random.integers(60, 170, 3).tolist(), 2, cv2.LINE_AA)
    shapes, taken = [], np.zeros((1, 4))
    for _ in range(random.integers(3, 9)):
        kind, radius = int(random.integers(len(CORNERS))), random.uniform(28, 62)
        corners = list(CORNERS.values())[kind]
        angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners + random.uniform(-0.25, 0.25)
        centre = random.uniform(radius, [WIDTH - radius, HEIGHT - radius])
        points = np.rint(
            centre + radius * np.column_stack([np.sin(angles), np.cos(angles)])
        ).astype(np.int32)
        x, y, width, height = cv2.boundingRect(points)
        box = np.array([[x, y, x + width, y + height]])
        if not overlaps(box, taken).any():
            colour = cv2.cvtColor(
                np.array([[[random.integers(180), 150, 245]]], np.uint8), cv2.COLOR_HSV2BGR
            )
            cv2.fillPoly(picture, [points], colour.ravel().tolist(), cv2.LINE_AA)
            shapes.append((kind + 1, [x, y, width, height]))
            taken = np.concatenate([taken, box])
    return picture, shapes


def write_shapes(folder: Path, train: int = 400, val: int = 60, seed: int = 0) -> Path:
    random = np.random.default_rng(seed)
    categories = [{"id": id_, "name": name} for id_, name in enumerate(CORNERS, 1)]
    for split, count in (("train", train), ("val", val)):
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for id_ in range(1, count + 1):
            picture, shapes = draw_picture(random)
            name = f"{split}-{id_:04d}.jpg"
            write_picture(folder / split / name, picture)
            images.append({"id": id_, "file_name": name, "height": HEIGHT, "width": WIDTH})
            for category, box in shapes:
                ids = {"id": len(annotations) + 1, "image_id": id_, "category_id": category}
                annotations.append(ids | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        content = {"images": images, "annotations": annotations, "categories": categories}
        write_json(folder / "annotations" / f"{split}.json", content)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write_shapes(given.folder, seed=given.seed)
