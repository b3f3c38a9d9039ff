"""Timing models from a picture's file to its boxes."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2

from ppcommon.family import Family
from ppcommon.inference.loading import load
from ppcommon.inference.options import BenchOptions
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.runtime.timing import cpu_name, textured_picture, time_stages


@dataclass(frozen=True)
class Timing:
    model: str
    runtime: str
    precision: str
    threads: int
    cpu: str
    milliseconds: dict[str, dict[str, float]]  # each stage's "median" and "p95"


def bench(family: Family, options: BenchOptions) -> list[Timing]:
    models = [options.models] if isinstance(options.models, str | os.PathLike) else options.models
    timings, threads_before = [], cv2.getNumThreads()
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(options.picture or f"{scratch}/picture.jpg")
        if options.picture is None:
            write_picture(picture, textured_picture(480, 640))
        try:
            for model in models:
                loaded = load(family, model, options)
                cv2.setNumThreads(loaded.threads)
                times = time_stages(loaded.pipeline, picture, options.runs)
                about = loaded.runtime, loaded.precision, loaded.threads, cpu_name()
                timings.append(Timing(os.fspath(model), *about, times))
        finally:
            cv2.setNumThreads(threads_before)
    return timings
