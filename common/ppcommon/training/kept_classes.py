"""`--keep`: a job that goes on finding some of its starting model's classes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ppcommon.data.dataset import Sample, Split
from ppcommon.errors import UserError, suggestion
from ppcommon.evaluation.matching import Matches
from ppcommon.progress import log
from ppcommon.training.job import Job
from ppcommon.training.keeping import Keeping
from ppcommon.training.teacher import Teacher
from ppcommon.weights.checkpoint import Checkpoint


def with_kept_classes(job: Job, names: Sequence[str], start: Checkpoint | None) -> Job:
    """Classes that the data lacks come after its own."""
    source = _able_to_teach(start, names, job)
    classes = tuple(dict.fromkeys([*job.card.classes, *names]))
    kept = {classes.index(name): source.card.classes.index(name) for name in names}
    teacher, ids = Teacher.of(source, job.build), frozenset(kept)
    training, validation = (
        replace(split, classes=classes) for split in (job.training, job.validation)
    )
    unlabelled, unscored = _without_boxes(training, ids), _without_boxes(validation, ids)
    _announce(classes, ids, unlabelled, unscored)
    threshold = partial(Matches.threshold_near, wanted=source.card.threshold)
    return replace(
        job,
        card=replace(job.card, classes=classes, category_ids=_category_ids(job, len(classes))),
        training=replace(training, samples=_marked(training.samples, unlabelled)),
        validation=replace(validation, samples=_marked(validation.samples, unscored)),
        backgrounds=_marked(job.backgrounds, ids),
        objective=lambda model: Keeping(model, job.objective(model), teacher, kept),
        teacher=source,
        threshold=threshold if unscored else job.threshold,
    )


def _able_to_teach(start: Checkpoint | None, names: Sequence[str], job: Job) -> Checkpoint:
    if start is None or start.backbone_only:
        raise UserError(f"--keep needs a detector to start from, unlike --weights {job.weights}.")
    known = start.card.classes
    if not known:
        raise UserError(
            f"{job.weights} does not name its classes, which --keep needs. "
            "`import` it with --classes, and start from that checkpoint."
        )
    for name in names:
        if name not in known:
            raise UserError(
                f"The starting model has no class '{name}' to keep. {suggestion(name, known)}"
            )
    if added := set(job.config.strides) - set(start.config.strides):
        raise UserError(
            f"--keep cannot add a level: the starting model has no head at stride {min(added)}."
        )
    return Checkpoint(start.card, start.config, start.weights)  # and nothing of an earlier run


def _without_boxes(split: Split, ids: frozenset[int]) -> frozenset[int]:
    counts = split.boxes_by_class()
    return frozenset(index for index in ids if not counts[index])


def _marked(samples: list[Sample], ids: frozenset[int]) -> list[Sample]:
    unions = {own: own | ids for own in {sample.unlabelled for sample in samples}}
    return [replace(sample, unlabelled=unions[sample.unlabelled]) for sample in samples]


def _category_ids(job: Job, count: int) -> tuple[int, ...]:
    """The data's own, and unused ones for the classes that are added."""
    own = job.card.category_ids
    return own and (*own, *(max(own) + n for n in range(1, count - len(own) + 1)))


def _announce(
    classes: Sequence[str],
    kept: frozenset[int],
    unlabelled: frozenset[int],
    unscored: frozenset[int],
) -> None:
    for text, ids in (
        ("The starting model teaches", unlabelled),
        (
            "The data's boxes teach, and the starting model where there can be none",
            kept - unlabelled,
        ),
        ("With no box in the validation pictures, this run's AP leaves out", unscored),
    ):
        if ids:
            log.info("%s: %s.", text, ", ".join(classes[index] for index in sorted(ids)))
