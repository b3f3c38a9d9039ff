"""How many objects `predict` finds in a crowded picture, and across the seams of tiles.

It uses only public calls and a stored model, so any release can run it.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors
import safetensors.numpy

import picodet
from ppcommon.arrays import Array
from ppcommon.ops.nms import overlaps

MODEL = Path(__file__).parents[2] / "tests/stored/version-1.safetensors"  # knows discs, at 96×128


def discs(count: int, pitch: int, diameter: int) -> tuple[Array, Array]:
    """A picture of `count` by `count` discs, and their boxes."""
    picture = np.full((count * pitch, count * pitch, 3), 70, np.uint8)
    centres = (np.mgrid[:count, :count].reshape(2, -1).T * pitch + pitch // 2).tolist()
    for centre in centres:
        cv2.circle(picture, centre, diameter // 2, (100, 245, 200), -1, cv2.LINE_AA)
    return picture, np.tile(centres, 2) + np.array([-1, -1, 1, 1]) * diameter / 2


def at_size(side: int, folder: Path) -> Path:
    """The same weights for a larger input."""
    with safetensors.safe_open(MODEL, "numpy") as file:
        metadata = file.metadata()
    for part in ("card", "config"):
        metadata[part] = json.dumps(json.loads(metadata[part]) | {"size": [side, side]})
    path = folder / "larger.safetensors"
    safetensors.numpy.save_file(safetensors.numpy.load_file(MODEL), path, metadata)
    return path


def report(case: str, found: Any, truth: Array) -> None:
    hits = (overlaps(truth, found.boxes) >= 0.5).any(axis=1).sum()
    print(f"{case}: {hits} of {len(truth)} found, in {len(found)} boxes", flush=True)


def main(scratch: Path) -> None:
    picture, truth = discs(30, 48, 30)
    crowd = picodet.load(at_size(len(picture), scratch), threads=1)
    report("A crowd", crowd.predict(picture, classes=["disc"]), truth)
    detector = picodet.load(MODEL, threads=1)
    for diameter in (60, 80, 100, 120):
        picture, truth = discs(11, diameter + 53, diameter)
        found = detector.predict(picture, tile=360, agnostic=True)
        report(f"Tiles of 270×360, discs of {diameter}", found, truth)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
