"""Our side of the training measurements."""

import contextlib
import importlib
import json
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import paddle
import psutil
from harness import Result, differentiate, milliseconds, serve

from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.ops.cpu import jit
from ppcommon.training.objectives import on_device
from ppcommon.training.stepper import Stepper
from ppcommon.weights.importing import converted
from ppcommon.weights.pdparams import read_arrays
from ppyolo.targets import positives


def package_of(model: str) -> Any:
    return importlib.import_module(model.partition("-")[0])


def first_pictures(coco: str, count: int, path: Path) -> Path:
    content = json.loads(Path(coco, "annotations/instances_val2017.json").read_text())
    content["images"] = content["images"][:count]
    ids = {image["id"] for image in content["images"]}
    content["annotations"] = [row for row in content["annotations"] if row["image_id"] in ids]
    path.write_text(json.dumps(content))
    return path


def epochs(
    threads: int, model: str, coco: str, batch: int, steps: int, size: int | None = None
) -> Result:
    """The second epoch of `train`: the paper's augmentation at one size, and no picture cache."""
    with tempfile.TemporaryDirectory() as scratch:
        run = package_of(model).train(
            first_pictures(coco, batch * steps, Path(scratch, "pictures.json")),
            model,
            val=first_pictures(coco, 2, Path(scratch, "two.json")),
            images=Path(coco, "val2017"),
            weights="none",
            recipe="paper",
            set={"paper.augment.size_range": [0, 0], "paper.rate": 1e-4},
            epochs=2,
            batch=batch,
            size=size,
            cache=0,
            threads=threads,
            out=Path(scratch, "run"),
        )
    return {"rate": run.history[-1].pictures / run.history[-1].seconds}


def paper_loader(model: str, coco: str, batch: int) -> tuple[Any, Loader]:
    config = package_of(model).FAMILY.config(model)
    samples = [sample for sample in read_dataset(coco).split().samples if len(sample.objects)]
    return config, Loader(samples, config.paper.augment, config.size, batch)


def loader(threads: int, model: str, coco: str) -> Result:
    """PP-YOLO's targets are built in its loss, and are counted here as the peer's are."""
    cv2.setNumThreads(1)
    config, batches = paper_loader(model, coco, 8)
    began = time.perf_counter()
    for batch in (batch for epoch in range(2) for batch in batches.epoch(epoch)):
        images, targets = on_device(batch)
        if model.startswith("ppyolo"):
            height, width = images.shape[1:3]
            grids = tuple((height // s, width // s, s) for s in config.strides)
            positives(targets, grids, config.head.anchors, 80)
    return {"rate": 2 * 8 * len(batches) / (time.perf_counter() - began)}


def loss(threads: int, model: str, coco: str, batch: int, weights: str) -> Result:
    family = package_of(model).FAMILY
    config, batches = paper_loader(model, coco, batch)
    batches.augment = type(batches.augment)(size_range=(0, 0))
    network = family.build(config, 80)
    network.assign(converted(read_arrays(Path(weights)), family), weights)
    total = 0.0
    with jit.threads(threads):
        for each in islice(batches.epoch(0), 4):
            images, targets = on_device(each)
            raw = [
                level._replace(raw=paddle.to_tensor(level.raw.numpy(), stop_gradient=False))
                for level in network(images)
            ]
            total += milliseconds(partial(differentiate, network.loss, raw, targets, 0), 0.5)
    return {"rate": 4000 * batch / total}


def at_scale(threads: int, data: str, workers: int, steps: int) -> Result:
    """Seconds from the process's start to its first step, and its memory as steps go by."""
    process, result, step = psutil.Process(), {}, Stepper.step

    def watched(self: Stepper, batches: Any, pace: float = 1.0) -> dict[str, float]:
        losses = step(self, batches, pace)
        if self.steps == 1:
            result["first step"] = time.time() - process.create_time()
        if self.steps % 100 == 0:
            result[str(self.steps)] = process.memory_info().rss / 2**20
        if self.steps == steps:
            raise InterruptedError
        return losses

    Stepper.step = watched  # type: ignore[method-assign]
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(InterruptedError):
        options = {"weights": "none", "recipe": "paper", "size": 64, "batch": 2, "workers": workers}
        package_of("picodet").train(data, threads=threads, out=scratch, **options)
    return result


if __name__ == "__main__":
    serve(globals())
