"""Every feature's time, as a command and as a Python call, on small and large generated data."""

import argparse
import importlib
import logging
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from generated import SHAPES, Shape, write_data, write_video

MODELS = {"picodet": "picodet-s-320", "ppyolo": "ppyolo-tiny-320"}


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@dataclass
class Features:
    family: str
    shape: Shape
    data: Path
    scratch: Path
    given: argparse.Namespace

    def __post_init__(self) -> None:
        self.calls: Any = importlib.import_module(self.family)
        self.folders = (self.scratch / str(number) for number in count())

    def time(
        self, title: str, verb: str, *paths: Path, needed: bool = False, **options: Any
    ) -> Any:
        """Prints a row, and gives what the command wrote. Later rows use one that is `needed`."""
        shown = re.search(self.given.only, title)
        if not (shown or needed):
            return None
        out = next(self.folders).with_suffix(".safetensors" * (verb == "import"))
        line = [sys.executable, "-m", self.family, verb, *map(str, paths), "--out", str(out)]
        for key, value in options.items():
            line += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
        times = [seconds(lambda: subprocess.run(line, check=True, capture_output=True))]
        if shown:
            times.append(seconds(lambda: self.call(verb, *paths, **options)))
            row = f"{self.family:8}{self.data.name:8}{title:32}"
            print(row, *(f"{each:8.1f}" for each in times), flush=True)
        return out

    def call(self, verb: str, first: Path, *rest: Path, **options: Any) -> object:
        calls, out = self.calls, next(self.folders)
        match verb:
            case "check":
                return calls.check([first, *rest], **options).sheet()
            case "train":
                return calls.train([first, *rest], out=out, **options)
            case "import":
                return calls.import_weights(first, out=out.with_suffix(".safetensors"), **options)
            case "eval":
                return calls.load(first).evaluate(list(rest), **options).figures
            case "export":
                return calls.load(first).export(out=out, **options)
        if "labels" in options:
            return calls.load(first).predict(list(rest), out=out, **options)
        return all(found.drawn().size for found in calls.load(first).stream(rest, **options))

    def run(self) -> None:
        data, time = self.data, self.time
        options = {"model": MODELS[self.family], "weights": "none", "size": self.shape.input}
        run = time("train, one epoch", "train", data, needed=True, epochs=1, **options)
        onnx = time("export onnx", "export", run, needed=True, format="onnx")
        time("eval checkpoint", "eval", run, data)
        time("eval onnx", "eval", onnx, data)
        time("predict and draw", "predict", onnx, data / "train")
        if self.family == "picodet":  # the rest is the same code for both
            time("check", "check", data)
            self.second_round(run, onnx)
            self.deployment(run)

    def second_round(self, run: Path, onnx: Path) -> None:
        data, time = self.data, self.time
        again: dict[str, Any] = {"weights": run, "epochs": 1}
        fewer = self.shape._replace(pictures=max(10, self.shape.pictures // 10))
        other = write_data(fewer, self.scratch / "other", seed=1)
        renamed = [f"class {n}=kind {n}" for n in range(self.shape.classes)]
        time("check two sets --classes", "check", data, other, classes=renamed)
        time("train two sets, new classes", "train", data, other, classes=renamed, **again)
        time("train --keep", "train", data, classes=renamed, keep=["class 0"], **again)
        time("train --backgrounds", "train", data, backgrounds=other / "train", **again)
        time("train --tile", "train", other, tile=max(self.shape.size) // 2, size=96, **again)
        time("eval --backgrounds", "eval", onnx, data, backgrounds=other / "train")
        time("eval --tile", "eval", onnx, data, tile=max(self.shape.size) // 2)
        for labels in ("voc", "coco"):
            time(f"predict --labels {labels}", "predict", onnx, data / "train", labels=labels)
        video = write_video(self.shape.pictures, self.scratch / "clip.mp4")
        time("predict --labels, a video", "predict", onnx, video, labels="yolo")

    def deployment(self, run: Path) -> None:
        data, time = self.data, self.time
        small: dict[str, Any] = {"precision": "fp16", "decode": "library"}
        time("export lite fp16", "export", run, format="lite", **small)
        ncnn = time("export ncnn fp16", "export", run, needed=True, format="ncnn", **small)
        time("export ncnn int8", "export", run, format="ncnn", precision="int8", data=data)
        time("predict and draw, ncnn", "predict", ncnn, data / "train")
        if self.given.weights:
            time("import", "import", self.given.weights)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(SHAPES)}")
    parser.add_argument("--family", choices=list(MODELS))
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the rows' titles")
    parser.add_argument("--weights", type=Path, help="PicoDet's, for timing `import`")
    given = parser.parse_args()
    logging.getLogger("ppdetectors").setLevel(logging.ERROR)
    print(f"{'seconds':48}", *(f"{title:>8}" for title in ("command", "call")))
    for name in given.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as temporary:
            written = write_data(SHAPES[name], Path(temporary, name))
            for family in [given.family] if given.family else MODELS:
                Features(family, SHAPES[name], written, Path(temporary, family), given).run()
