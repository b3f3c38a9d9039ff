"""Counts the objects that appear in a video or a stream, each of them once.

pip install norfair-enough
python examples/count_objects.py MODEL SOURCE [CLASS...]
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from norfair import Detection, Tracker

import picodet


def arrivals(frames: Iterable[picodet.Detections]) -> Iterator[str]:
    """The class of each new object. One that shows for under four frames is taken for a flicker."""
    tracker = Tracker("iou", distance_threshold=0.8, hit_counter_max=25, initialization_delay=3)
    newest = 0
    for found in frames:
        boxes = zip(found.boxes.reshape(-1, 2, 2), found.labels.tolist(), strict=True)
        tracks = tracker.update([Detection(corners, label=label) for corners, label in boxes])
        labels = {track.id: str(track.label) for track in tracks if track.id and track.id > newest}
        newest = max(labels, default=newest)
        yield from labels.values()


def main(model: str, source: str, *classes: str) -> None:
    counts: Counter[str] = Counter()
    frames = picodet.load(model).stream(source, classes=classes or None, agnostic=True)
    with suppress(KeyboardInterrupt):
        for label in arrivals(frames):
            counts[label] += 1
            print(f"{label} number {counts[label]}", flush=True)
    print("In all:", dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
