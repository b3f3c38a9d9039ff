"""How long each stage from a picture's file to its boxes takes."""

import platform
import time
from pathlib import Path

import cv2
import numpy as np

from ppcommon.runtime.pipeline import Pipeline, Selection

STAGES = ("decoding", "preprocessing", "network", "postprocessing", "total")
_WARM_UP = 3
_MOST_SECONDS = 20


def time_stages(pipeline: Pipeline, picture: Path, runs: int) -> dict[str, dict[str, float]]:
    """The median and 95th percentile of each stage, in milliseconds."""
    rows: list[list[float]] = []
    while len(rows) < _WARM_UP + runs and (
        len(rows) < 2 * _WARM_UP or rows[-1][-1] - rows[_WARM_UP][0] < _MOST_SECONDS
    ):
        marks = [time.perf_counter()]
        decoded, size = pipeline.card.geometry.read(picture)
        marks.append(time.perf_counter())
        pixels = pipeline.preprocess(decoded)
        marks.append(time.perf_counter())
        boxes, scores = pipeline.network(pixels[None], pipeline.card.threshold)
        marks.append(time.perf_counter())
        pipeline.postprocess(boxes[0], scores[0], size, Selection(pipeline.card.threshold))
        rows.append([*marks, time.perf_counter()])
    spans = 1000 * np.diff(rows[_WARM_UP:])
    medians, tails = np.percentile(
        np.column_stack([spans, spans.sum(axis=1)]), [50, 95], axis=0
    ).round(3)
    return {
        stage: {"median": float(m), "p95": float(t)}
        for stage, m, t in zip(STAGES, medians, tails, strict=True)
    }


def textured_picture(height: int, width: int) -> np.ndarray:
    """Detail at several scales, so that it compresses about as a photograph does."""
    random = np.random.default_rng(0)
    layers = [
        strength
        * cv2.resize(
            random.normal(size=(height // cell + 1, width // cell + 1, 3)).astype(np.float32),
            (width, height),
        )
        for cell, strength in ((80, 50), (12, 20), (2, 6))
    ]
    return (128 + np.sum(layers, axis=0)).clip(0, 255).astype(np.uint8)


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    names = [
        line.partition(":")[2].strip()
        for line in lines
        if line.startswith(("model name", "Model", "Hardware"))
    ]
    return f"{names[-1] if names else platform.processor()} ({platform.machine()})".strip()
