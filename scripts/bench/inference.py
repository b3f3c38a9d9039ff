"""Picture to boxes, beside PaddleDetection's pipeline and its official graphs."""

import importlib
import subprocess
import sys
import tempfile
from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from harness import HERE, arguments, compare, measure, milliseconds

import picodet
import ppyolo
from ppcommon.runtime.backends.lite_process import LiteProcess

PICO, YOLO = "picodet-s-320", "ppyolo-r50vd-dcn-608"


@dataclass
class Bench:
    options: Namespace
    scratch: Path

    def ours(self, case: str, threads: int, **settings: Any) -> Any:
        return lambda: measure("ours_inference.py", None, case, threads, **settings)["ms"]

    def peer(self, case: str, threads: int, **settings: Any) -> dict[str, float]:
        return measure("peer.py", self.options.peer, case, threads, **settings)

    @cached_property
    def picture(self) -> Path:
        return min((self.options.coco / "val2017").iterdir())

    @property
    def weights(self) -> Path:
        return self.options.weights / "picodet_s_320_coco.npz"

    @cached_property
    def checkpoint(self) -> Path:
        return picodet.import_weights(self.weights, PICO, self.scratch / "pico.safetensors")

    @cached_property
    def onnx(self) -> Path:
        return picodet.load(self.checkpoint).export("onnx", self.scratch / "onnx")

    @cached_property
    def peer_export(self) -> Path:
        self.peer(
            "export", 2, model=PICO, weights=self.weights, out=self.scratch / "peer", nms=True
        )
        return self.scratch / "peer"

    def against_pipeline(self, title: str, model: Path, threads: int, folder: str = "") -> None:
        files = {"picture": self.picture, "folder": folder}
        compare(
            f"{title}, {threads} thread(s) / its oneDNN pipeline",
            "ms",
            self.options.rounds,
            self.ours("pipeline", threads, family="picodet", model=model, **files),
            lambda: self.peer("pipeline", threads, model=PICO, exported=self.peer_export, **files)[
                "ms"
            ],
        )

    def pipeline(self) -> None:
        for threads in (1, 2):
            self.against_pipeline("Decoded picture to boxes", self.onnx, threads)

    def best_case(self) -> None:
        def theirs(threads: int) -> float:
            around = self.peer(
                "around_network", threads, model=PICO, weights=self.weights, picture=self.picture
            )
            network = self.ours(
                "graph",
                threads,
                runtime="openvino",
                path=self.weights.with_suffix(".onnx"),
                size=320,
            )()
            print(
                "  peer: {preprocess:.1f} preprocessing + {0:.1f} network + {decode:.1f} decoding".format(
                    network, **around
                )
            )
            return around["preprocess"] + network + around["decode"]

        for threads in (1, 2):
            ours = self.ours(
                "pipeline", threads, family="picodet", model=self.onnx, picture=self.picture
            )
            title = f"Decoded picture to boxes, {threads} thread(s) / its best case"
            compare(title, "ms", self.options.rounds, ours, partial(theirs, threads))

    def networks(self) -> None:
        detector = picodet.load(self.checkpoint)
        self.peer(
            "export", 2, model=PICO, weights=self.weights, out=self.scratch / "bare", nms=False
        )
        with LiteProcess() as worker:
            program, twin = self.scratch / "bare.pdmodel", self.scratch / "bare.nb"
            worker.ask(
                "convert", program=str(program), target="x86", precision="fp32", out=str(twin)
            )
        for runtime, model, official in (
            ("onnxruntime", self.onnx, self.weights.with_suffix(".onnx")),
            ("openvino", self.onnx, self.weights.with_suffix(".onnx")),
            (
                "ncnn",
                detector.export("ncnn", self.scratch / "ncnn"),
                self.options.weights / "picodet-s-320.param",
            ),
            ("lite", detector.export("lite", self.scratch / "lite"), twin),
        ):
            times = measure(
                "ours_inference.py",
                None,
                "networks",
                1,
                model=model,
                runtime=runtime,
                official=official,
            )
            compare(
                f"Network on {runtime}, 1 thread",
                "ms",
                1,
                partial(times.__getitem__, "ours"),
                partial(times.__getitem__, "peer"),
            )

    def large(self) -> None:
        (folder := self.scratch / "large").mkdir()
        grain = np.random.default_rng(0).normal(0, 3, (3000, 4000, 1)).astype(np.float32)
        for file in sorted(self.picture.parent.iterdir())[:8]:
            picture = (
                cv2.resize(cv2.imread(str(file)), (4000, 3000), interpolation=cv2.INTER_CUBIC)
                + grain
            )
            cv2.imwrite(
                str(folder / file.name),
                picture.clip(0, 255).astype(np.uint8),
                [cv2.IMWRITE_JPEG_QUALITY, 92],
            )
        for threads in (1, 2):
            self.against_pipeline("12-megapixel JPEGs", self.onnx, threads, str(folder))

    def from_checkpoint(self) -> None:
        self.against_pipeline("From a checkpoint", self.checkpoint, 1)

    def int8(self) -> None:
        """It is calibrated on a third of the pictures."""
        small = picodet.load(self.checkpoint).export(
            "onnx", self.scratch / "int8", self.options.coco, precision="int8"
        )
        for runtime in ("onnxruntime", "openvino"):
            same = {"family": "picodet", "picture": self.picture, "runtime": runtime}
            sides = (self.ours("pipeline", 1, model=model, **same) for model in (small, self.onnx))
            compare(f"int8 on {runtime}, 1 thread / our fp32", "ms", self.options.rounds, *sides)

    def start_up(self) -> None:
        program = str(Path(sys.executable).with_name("picodet"))
        predict = [
            "predict",
            str(self.onnx),
            str(self.picture),
            "--json",
            str(self.scratch / "found.json"),
        ]
        for words in (["--help"], predict):
            time = milliseconds(
                partial(subprocess.run, [program, *words], check=True, capture_output=True), 3
            )
            print(f"picodet {words[0]}: {time / 1000:.2f} s", flush=True)

    def yolo(self) -> None:
        """The tests' weights, with objectness lowered so that NMS sees a trained model's few candidates."""
        sys.path.insert(0, str(HERE.parents[1]))
        table = HERE.parents[1] / "tests/oracle/keys/ppyolo_r50vd_dcn_1x_coco.tsv"
        arrays = importlib.import_module("tests.oracle.weights").make_weights(table)
        for level in range(3):
            arrays[f"yolo_head.yolo_output.{level}.bias"][7::85] -= 11
        np.savez(weights := self.scratch / "yolo.npz", **arrays)
        checkpoint = ppyolo.import_weights(weights, YOLO, self.scratch / "yolo.safetensors")
        exported = self.scratch / "peer-yolo"
        self.peer("export", 2, model=YOLO, weights=weights, out=exported, nms=True)

        def theirs(threads: int) -> float:
            files = {"exported": exported, "picture": self.picture}
            return self.peer("pipeline", threads, model=YOLO, **files)["ms"]

        for kind in ("ncnn", "onnx"):
            model = ppyolo.load(checkpoint).export(kind, self.scratch / f"yolo-{kind}")
            for threads in (1, 2):
                compare(
                    f"PP-YOLO 608 to boxes as {kind}, {threads} thread(s) / its oneDNN pipeline",
                    "ms",
                    self.options.rounds,
                    self.ours(
                        "pipeline", threads, family="ppyolo", model=model, picture=self.picture
                    ),
                    partial(theirs, threads),
                )


if __name__ == "__main__":
    cases = ["pipeline", "best_case", "networks", "large", "from_checkpoint"]
    cases += ["int8", "start_up", "yolo"]
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(arguments(__doc__, cases), Path(temporary))
        for case in bench.options.cases:
            getattr(bench, case)()
