"""The memory that `eval`'s figures and results take, on a made-up split with many classes."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from ppcommon.config import Nms
from ppcommon.data.dataset import OBJECT, Sample, Split
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.files import write_json
from ppcommon.runtime.card import Card

_OBJECTS, _DETECTIONS = 8, 100  # in each picture


def made_up(pictures: int, classes: int) -> Evaluation:
    random, samples, found = np.random.default_rng(0), [], []
    for index in range(pictures):
        boxes = random.uniform(10, 200, (_DETECTIONS, 2, 2)).cumsum(axis=1).reshape(-1, 4)
        labels = random.integers(classes, size=_DETECTIONS)
        objects = np.zeros(_OBJECTS, OBJECT)
        objects["box"], objects["class_id"] = boxes[:_OBJECTS], labels[:_OBJECTS]
        objects["area"] = (boxes[:_OBJECTS, 2:] - boxes[:_OBJECTS, :2]).prod(axis=1)
        samples.append(Sample(f"{index}.jpg", (400, 400), objects, index))
        scores = np.sort(random.random(_DETECTIONS) ** 4)[::-1]
        found.append(np.column_stack([boxes + random.uniform(-4, 4, boxes.shape), scores, labels]))
    names = tuple(map(str, range(classes)))
    card = Card("picodet", "made-up", names, (320, 320), Nms())
    return Evaluation(Split("val", names, samples), card, found)


def report(stage: str) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"{stage}: peak {peak:.0f} MB, {time.process_time():.1f} CPU seconds", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=5000)
    parser.add_argument("--classes", type=int, default=365)
    options = parser.parse_args()
    result = made_up(options.pictures, options.classes)
    report("The detections")
    report(f"Figures (AP {result.figures['AP']:.9f})")
    with tempfile.TemporaryDirectory() as folder:
        write_json(Path(folder, "detections.json"), result.coco_results())
    report("The results file")
