"""Data of any size, for timing the work around the network."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ppcommon.runtime.timing import textured_picture


class Shape(NamedTuple):
    pictures: int
    classes: int
    size: tuple[int, int]
    input: int  # a small one leaves the work around the network in plain view


SHAPES = {
    "small": Shape(30, 1, (480, 640), 320),
    "24mp": Shape(30, 1, (4000, 6000), 320),
    "tenfold": Shape(3000, 10, (480, 640), 96),
    "many": Shape(10_000, 365, (480, 640), 96),
}


def write_data(shape: Shape, folder: Path, seed: int = 0) -> Path:
    """COCO's format, with a tenth of the pictures in `val` and seven boxes on each."""
    random, (height, width) = np.random.default_rng(seed), shape.size
    # Trained on one picture alone, a network overflows on any other, and is refused an export.
    texture, tints = textured_picture(height, width), random.uniform(0.1, 1.6, (16, 3))
    jpegs = [cv2.imencode(".jpg", cv2.transform(texture, np.diag(t)))[1].tobytes() for t in tints]
    categories = [{"id": i, "name": f"class {i}"} for i in range(shape.classes)]
    for split, ids in (
        ("val", range(shape.pictures // 10)),
        ("train", range(shape.pictures // 10, shape.pictures)),
    ):
        (folder / split).mkdir(parents=True)
        for i in ids:  # a comment segment makes each file differ
            jpeg, comment = jpegs[i % len(jpegs)], b"\xff\xfe\x00\x0a%08d" % i
            (folder / f"{split}/{i}.jpg").write_bytes(jpeg[:2] + comment + jpeg[2:])
        annotations = [
            {
                "image_id": i,
                "category_id": int(random.integers(shape.classes)),
                "bbox": (random.uniform(0.05, 0.5, 4) * ((width, height) * 2)).tolist(),
            }
            for i in ids
            for _ in range(7)
        ]
        images = [{"id": i, "file_name": f"{i}.jpg"} for i in ids]
        content = {"images": images, "annotations": annotations, "categories": categories}
        (folder / f"{split}.json").write_text(json.dumps(content))
    return folder


def write_video(frames: int, path: Path) -> Path:
    """VGA, from a camera that pans."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    texture = textured_picture(480, 640)
    for frame in range(frames):
        writer.write(np.roll(texture, 2 * frame, axis=1))
    writer.release()
    return path
