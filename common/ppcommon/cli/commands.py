"""The commands that both families have, and the options that have no place in a call."""

from dataclasses import dataclass
from typing import Annotated

from ppcommon.api.signatures import (
    CheckCall,
    ExportCall,
    ImportCall,
    LoadCall,
    TrainCall,
)
from ppcommon.cli.parser import Command
from ppcommon.inference.options import (
    BenchOptions,
    EvalFiles,
    EvaluateOptions,
    MaxDetections,
    PredictFiles,
    PredictOptions,
)
from ppcommon.options import Option, PathOption
from ppcommon.shared_options import Threads


@dataclass(frozen=True)
class CheckFiles:
    json: Annotated[PathOption | None, Option("write the counts and every problem", "FILE")] = None
    out: Annotated[
        PathOption | None,
        Option(
            "write that and a sheet of pictures; default: a new folder in runs/, unless --json is given",
            "DIR",
        ),
    ] = None


@dataclass(frozen=True)
class BenchFiles:
    json: Annotated[PathOption | None, Option("write the times", "FILE")] = None


@dataclass(frozen=True)
class ExportSource:
    """What `export` passes to `load`."""

    model: Annotated[PathOption, Option("a model's name or a checkpoint", "MODEL", positional=True)]
    threads: Threads = None
    max_detections: MaxDetections = None


def _command(name: str, summary: str, *kinds: type) -> Command:
    return Command(name, summary, f"ppcommon.cli.{name}_command:run", kinds)


COMMANDS = (
    _command("train", "train a detector on labelled pictures", TrainCall),
    _command("eval", "score a model on a data set", LoadCall, EvaluateOptions, EvalFiles),
    _command(
        "predict",
        "find objects in pictures, videos or a camera",
        LoadCall,
        PredictOptions,
        PredictFiles,
    ),
    _command("export", "write a verified model for a device", ExportSource, ExportCall),
    _command("import", "make a checkpoint of PaddleDetection's or PaddleX's weights", ImportCall),
    _command("bench", "time each stage from picture to boxes", BenchOptions, BenchFiles),
    _command("check", "read a data set and report on it", CheckCall, CheckFiles),
    _command("models", "list the shipped models"),
)
