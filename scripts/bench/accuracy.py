"""The accuracy suite: one recipe on several data sets, near, far and on unrelated scenes.

    python scripts/bench/accuracy.py DATA... --unrelated PICTURES --out FOLDER [--seeds 0 1]

Each run gets one thread. The same command goes on after a stop, and repeats no finished run.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import cv2
import numpy as np

import picodet
import ppyolo
from ppcommon.api.detector import Detector
from ppcommon.data.dataset import Sample, Split
from ppcommon.evaluation.job import evaluate_split
from ppcommon.files import write_json
from ppcommon.runtime.geometry import GREY, cut, filled, moved
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.training.run_folder import holds_run

FAMILIES = {"picodet": picodet, "ppyolo": ppyolo}
COLUMNS = ("AP", "AP50", "AP at half size", "alarms", "threshold", "CPU seconds")


def at_half_size(sample: Sample, path: Path) -> Sample:
    """The picture at half its size, in the middle of a grey frame of its old size."""
    height, width = sample.size
    left, top = width // 4, height // 4
    place = (left, top, left + width // 2, top + height // 2)
    framed = filled(sample.size, GREY)
    cut(framed, place)[:] = cv2.resize(
        read_picture(sample.path)[0], (width // 2, height // 2), interpolation=cv2.INTER_AREA
    )
    cv2.imwrite(str(path), framed)
    objects = sample.objects.copy()
    objects["box"] = moved(objects["box"], (0, 0, width, height), place)
    objects["area"] /= 4
    return replace(sample, path=str(path), objects=objects)


def half_size_ap(detector: Detector, split: Split) -> float:
    with tempfile.TemporaryDirectory() as folder:
        samples = [at_half_size(s, Path(folder, f"{n}.bmp")) for n, s in enumerate(split.samples)]
        return evaluate_split(detector.pipeline, replace(split, samples=samples), 1).ap


def train(family: Any, data: Path, folder: Path, options: dict[str, Any]) -> float:
    """Gives the CPU seconds of the whole run, over all its sittings."""
    clock = folder / "seconds.json"
    began = time.process_time() - (json.loads(clock.read_text()) if clock.exists() else 0)

    def note_time(_: object = None) -> None:
        write_json(clock, time.process_time() - began)

    family.train(
        data, out=folder, resume=holds_run(folder), threads=1, callbacks=[note_time], **options
    )
    return time.process_time() - began


def measure(
    family: Any, data: Path, unrelated: Path, folder: Path, options: dict[str, Any]
) -> dict[str, float]:
    result = folder / "result.json"
    if not result.exists():
        seconds = train(family, data, folder, options)
        detector = family.load(folder, threads=1)
        near = detector.evaluate(data)
        alarms = sum(len(found) > 0 for found in detector.stream(unrelated))
        scores = 100 * np.array([near.ap, near.ap50, half_size_ap(detector, near.split)])
        figures = (*scores.tolist(), alarms, detector.card.threshold, seconds)
        write_json(result, dict(zip(COLUMNS, figures, strict=True)))
    return json.loads(result.read_text())


def row(name: str, figures: dict[str, float]) -> str:
    places = (1, 1, 1, 0, 2, 0)
    cells = (f"{figures[key]:.{n}f}" for key, n in zip(COLUMNS, places, strict=True))
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--unrelated", type=Path, required=True, help="pictures with no objects")
    parser.add_argument("--out", type=Path, required=True, help="one folder for each recipe")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--family", choices=FAMILIES, default="picodet")
    parser.add_argument("--weights", help="default: the official ones")
    parser.add_argument("--options", type=json.loads, default={}, help="train's, as JSON")
    given = parser.parse_args()

    print(f"| Data | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    results = []
    for seed in given.seeds:
        for data in given.data:
            options = {"weights": given.weights, "seed": seed} | given.options
            folder = given.out / f"{data.name}-{seed}"
            results.append(measure(FAMILIES[given.family], data, given.unrelated, folder, options))
            print(row(f"{data.name}, seed {seed}", results[-1]), flush=True)
    print(row("mean", {key: mean(each[key] for each in results) for key in COLUMNS}))


if __name__ == "__main__":
    main()
