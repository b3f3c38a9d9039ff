"""`bench`."""

import tempfile
from pathlib import Path
from typing import Any

import cv2

from ppcommon.api.calls import Calls
from ppcommon.cli.output import refuse_overwriting, table
from ppcommon.errors import UserError
from ppcommon.files import write_json
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.runtime.timing import STAGES, cpu_name, textured_picture, time_stages


def run(
    calls: Calls,
    models: list[str],
    picture: str | None,
    runs: int,
    json: str | None,
    **loading: Any,
) -> None:
    if runs < 1:
        raise UserError("--runs must be at least 1.")
    refuse_overwriting([json], filter(None, [*models, picture]))
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(picture or f"{scratch}/picture.jpg")
        if picture is None:
            write_picture(path, textured_picture(480, 640))
        for model in models:
            detector = calls.load(model, **loading)
            cv2.setNumThreads(detector.threads)
            about = {
                "runtime": detector.runtime,
                "precision": detector.precision,
                "threads": detector.threads,
                "cpu": cpu_name(),
            }
            times = time_stages(detector.pipeline, path, runs)
            results.append({"model": model, **about, "milliseconds": times})
            print(f"{model}:", ", ".join(f"{key} {value}" for key, value in about.items()))
            rows = [
                [stage, *(f"{value:.2f}" for value in times[stage].values())] for stage in STAGES
            ]
            print(table([["ms", "median", "p95"], *rows]), end="\n\n")
    if json:
        write_json(json, results)
