"""Every feature's time, as a command and as a Python call, on small and large generated data."""

import argparse
import importlib
import json
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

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
    "many": Shape(10_000, 365, (480, 640), 96),
}
MODELS = {"picodet": "picodet-s-320", "ppyolo": "ppyolo-tiny-320"}


def write_data(shape: Shape, folder: Path) -> Path:
    """COCO's format, with a tenth of the pictures in `val` and seven boxes on each."""
    random, (height, width) = np.random.default_rng(0), shape.size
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


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


@dataclass
class Features:
    family: str
    shape: Shape
    data: Path
    scratch: Path
    threads: tuple[int | None, ...]  # for each timing of the call

    def __post_init__(self) -> None:
        self.calls: Any = importlib.import_module(self.family)
        self.numbers = count()

    def fresh(self) -> Path:
        return self.scratch / str(next(self.numbers))

    def time(self, title: str, words: list[Any], call: Callable[[int | None], object]) -> Path:
        """Prints a row, and gives the folder that the command wrote."""
        out = self.fresh()
        line = [sys.executable, "-m", self.family, *map(str, words), "--out", str(out)]
        times = [seconds(lambda: subprocess.run(line, check=True, capture_output=True))]
        times += [seconds(call, threads) for threads in self.threads]
        print(
            f"{self.family:8}{self.data.name:7}{title:18}",
            *(f"{t:9.2f}" for t in times),
            flush=True,
        )
        return out

    def run(self) -> None:
        calls, data, load = self.calls, self.data, self.calls.load
        if self.family == "picodet":  # it does not depend on the family
            self.time("check", ["check", data], lambda _: calls.check(data).sheet())
        options = {"model": MODELS[self.family], "weights": "none", "epochs": 1}
        options["size"] = self.shape.input
        run = self.time(
            "train, one epoch",
            ["train", data, *(f"--{key}={value}" for key, value in options.items())],
            lambda threads: calls.train(data, **options, threads=threads, out=self.fresh()),
        )
        exports = {
            name: self.time(
                f"export {name}",
                ["export", run, "--format", name],
                lambda threads, name=name: load(run, threads=threads).export(name, self.fresh()),  # type: ignore[misc]
            )
            for name in (("onnx", "ncnn", "paddle", "lite") if data.name == "small" else ("onnx",))
        }
        for kind, model in (("checkpoint", run), ("onnx", exports["onnx"])):
            self.time(
                f"eval {kind}",
                ["eval", model, data],
                lambda threads, m=model: load(m, threads=threads).evaluate(data).figures,  # type: ignore[misc]
            )
        self.time(
            "predict and draw",
            ["predict", model, data / "train"],
            lambda threads: all(
                found.drawn().size for found in load(model, threads=threads).stream(data / "train")
            ),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(SHAPES)}")
    parser.add_argument("--family", choices=list(MODELS))
    parser.add_argument("--ways", type=int, choices=[1, 2, 3], default=3, help="columns to time")
    given = parser.parse_args()
    threads = (None, 1)[: given.ways - 1]
    logging.getLogger("ppdetectors").setLevel(logging.ERROR)
    print(f"{'seconds':33}", *(f"{title:>9}" for title in ("command", "call", "1 thread")))
    for name in given.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as temporary:
            written = write_data(SHAPES[name], Path(temporary, name))
            for family in [given.family] if given.family else MODELS:
                Features(family, SHAPES[name], written, Path(temporary, family), threads).run()
