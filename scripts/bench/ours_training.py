"""Our side of the training measurements."""

import contextlib
import importlib
import json
import pickle
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import paddle
import psutil
from harness import Result, differentiate, first_pictures, milliseconds, serve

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


def second_epoch(model: str, coco: str, batch: int, steps: int, **options: Any) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        data, val = Path(scratch, "pictures.json"), Path(scratch, "two.json")
        for path, count in ((data, batch * steps), (val, 2)):
            path.write_text(json.dumps(first_pictures(coco, count)), "utf-8")
        options |= {"images": Path(coco, "val2017"), "out": Path(scratch, "run")}
        run = package_of(model).train(data, model, val=val, epochs=2, batch=batch, **options)
    return {"rate": run.history[-1].pictures / run.history[-1].seconds}


def epochs(**options: Any) -> Result:
    """The paper's recipe at one size, with no picture cache."""
    changes = {"paper.augment.size_range": [0, 0], "paper.rate": 1e-4}
    return second_epoch(weights="none", recipe="paper", set=changes, cache=0, **options)


def finetuning(model: str, weights: str, **options: Any) -> Result:
    """The default recipe and cache, held to the peers' one square size."""
    with tempfile.TemporaryDirectory() as scratch:
        official = Path(scratch, "official.pdparams")
        official.write_bytes(pickle.dumps(dict(np.load(weights)), protocol=2))
        start = package_of(model).import_weights(
            official, model, Path(scratch, "start.safetensors")
        )
        changes = {"finetune.augment.size_range": [0, 0]}
        return second_epoch(model, weights=start, set=changes, size=320, **options)


def paper_loader(model: str, coco: str, batch: int) -> tuple[Any, Loader]:
    config = package_of(model).FAMILY.config(model)
    samples = [sample for sample in read_dataset(coco).split().samples if len(sample.objects)]
    return config, Loader(samples, config.paper.augment, config.size, batch)


def loader(threads: int, model: str, coco: str, scenes: bool = False, cache: int = 0) -> Result:
    """PP-YOLO's targets are built in its loss, and are counted here as the peer's are."""
    cv2.setNumThreads(1)
    config, batches = paper_loader(model, coco, 8)
    if scenes:
        batches.augment = replace(config.finetune.augment, flip=True)
    batches.cache_bytes = cache * 2**20
    with jit.threads(threads):  # with the allocator as training has it
        if cache:
            load_epoch(model, config, batches, 2)
        began = time.perf_counter()
        for epoch in range(2):
            load_epoch(model, config, batches, epoch)
        return {"rate": 2 * 8 * len(batches) / (time.perf_counter() - began)}


def load_epoch(model: str, config: Any, batches: Loader, epoch: int) -> None:
    for batch in batches.epoch(epoch):
        images, targets = on_device(batch)
        if model.startswith("ppyolo"):
            height, width = images.shape[1:3]
            grids = tuple((height // s, width // s, s) for s in config.strides)
            positives(targets, grids, config.head.anchors, 80)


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
