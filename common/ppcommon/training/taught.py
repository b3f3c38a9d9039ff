"""`--teacher`: a job that also learns from a better model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ppcommon.arrays import Size
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.progress import log
from ppcommon.training.distilling import Distilling
from ppcommon.training.job import Job
from ppcommon.training.teacher import Teacher
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint
from ppcommon.weights.importing import open_weights
from ppcommon.weights.starting import starting_point


def read_teacher(model: str, family: Family) -> Checkpoint:
    """A run, a checkpoint, or a model's name for its official weights."""
    if Path(model).exists():
        source: Checkpoint | None = open_weights(Path(model), family)
    elif model in family.models():
        source = starting_point("official", family, model, family.config(model))
    else:
        raise UserError(f"--teacher {model}: no such file, run or model.")
    if source is None or source.backbone_only or not source.card.classes:
        raise UserError(f"--teacher needs a detector that names its classes, unlike {model}.")
    return Checkpoint(source.card, source.config, source.weights)  # and nothing of its run


def stored_teacher(path: Path, family: Family) -> Checkpoint:
    if not path.is_file():
        raise UserError(f"The run cannot resume without its teacher, {path}.")
    return read_checkpoint(path, family)


def refuse_unable(source: Checkpoint, classes: Sequence[str]) -> None:
    if set(classes).isdisjoint(source.card.classes):
        raise UserError(
            f"The teacher knows none of the classes ({', '.join(classes[:5])}). "
            "Train it on this data first, or match the names with --classes."
        )


def with_teacher(job: Job, source: Checkpoint) -> Job:
    refuse_unable(source, classes := job.card.classes)
    if untaught := [name for name in classes if name not in source.card.classes]:
        log.info("The teacher does not know: %s.", ", ".join(untaught))
    teacher, drawn = Teacher.of(source, job.build), _input_for(job.config.size, source.config.size)
    return replace(
        job.having_seen(source.card.origin),
        objective=lambda model: Distilling(model, classes, job.objective(model), teacher, drawn),
        teacher=source,
        drawn=drawn,
    )


def _input_for(ours: Size, theirs: Size) -> Size:
    """Of our shape, with about as many pixels as the larger of the two."""
    factor = max(1, math.sqrt(math.prod(theirs) / math.prod(ours)))
    height, width = (32 * round(side * factor / 32) for side in ours)
    return height, width
