"""A search's training runs. Each is the ordinary trainer, in a folder of its own."""

import math
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from picodet.family import FAMILY
from picodet.nas.clock import Clock
from picodet.nas.setting_aside import has_seen
from picodet.nas.settings import SearchSettings
from ppcommon.progress import silence
from ppcommon.training.devices import Devices
from ppcommon.training.job import Job
from ppcommon.training.run import Run, plan_for, train
from ppcommon.training.run_folder import holds_run
from ppcommon.training.settings import TrainSettings
from ppcommon.training.taught import with_teacher
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint
from ppcommon.weights.starting import start_from

_TRIAL_SHARE = 8  # a finalist gets one in this many of a detector's epochs


@dataclass(frozen=True)
class Stages:
    settings: SearchSettings
    devices: Devices
    folder: Path
    clock: Clock
    teacher: Checkpoint | None = None  # the user's

    def needs_detector(self, job: Job) -> bool:
        """A supernet can learn the pictures itself, but pruning needs a model that knows them."""
        start, is_papers = job.start, self.settings.space == "paper"
        if start is None or start.backbone_only:
            return not is_papers
        if not set(job.card.classes) <= set(start.card.classes):
            return True
        return not (is_papers or has_seen(start, job, choosing=False))

    def detector(self, job: Job, sequel: str) -> Checkpoint:
        # The supernet uses each batch's statistics, so the weights that it inherits must suit those.
        config = job.config.with_live_norm() if self.settings.has_supernet else job.config
        job = replace(job, config=config)
        return self.once("detector", sequel, "best", self._taught(job, None))

    def once(self, stage: str, sequel: str, result: str, job: Job, **changes: Any) -> Checkpoint:
        """A stage that a time limit cut short must not go on once its sequel has built on it."""
        path = self.folder / stage / f"{result}.safetensors"
        if self.is_over(stage, sequel):
            self.clock.skip(stage)
        else:
            self.clock.begin(stage, resumed=holds_run(self.folder / stage))
            self._train(stage, job, minutes=self.clock.minutes(), **changes)
        return read_checkpoint(path, FAMILY)

    def is_over(self, stage: str, sequel: str) -> bool:
        paths = self.folder / sequel, self.folder / stage / "best.safetensors"
        return self.devices.gather(all(path.exists() for path in paths))[0]

    def trial(
        self, number: int, job: Job, child: Checkpoint, teacher: Checkpoint, parts: int
    ) -> Checkpoint:
        """A short training, in one of so many parts of the time that is left."""
        epochs = math.ceil(plan_for(job, self.settings, self.devices).epochs / _TRIAL_SHARE)
        # The search scores it afterwards, so the trainer need not.
        few = [sample for sample in job.validation.samples if len(sample.objects)][:1]
        job = replace(_from(job, child), validation=replace(job.validation, samples=few))
        with silence():
            self._train(
                f"trials/{number}",
                self._taught(job, teacher),
                epochs=epochs,
                minutes=self.clock.minutes(parts),
                patience=None,
            )
        return self.after_trial(number)

    def after_trial(self, number: int) -> Checkpoint:
        return read_checkpoint(self.folder / f"trials/{number}/last.safetensors", FAMILY)

    def finetune(self, job: Job, child: Checkpoint, teacher: Checkpoint | None) -> Run:
        self.clock.begin("finetune", resumed=holds_run(self.folder / "finetune"))
        job = _from(job, child)
        job = replace(job, card=replace(job.card, model=f"{job.card.model}-searched"))
        return self._train("finetune", self._taught(job, teacher), minutes=self.clock.minutes())

    def _taught(self, job: Job, parent: Checkpoint | None) -> Job:
        """By the user's teacher if there is one, and otherwise by the model that it was cut from."""
        if self.teacher:
            return with_teacher(job, self.teacher)
        if parent is None:
            return job
        # With its own larger input it taught no better, and took longer.
        return with_teacher(
            job, replace(parent, config=replace(parent.config, size=job.config.size))
        )

    def _train(self, stage: str, job: Job, **changes: Any) -> Run:
        given = asdict(self.settings)
        options = {each.name: given[each.name] for each in fields(TrainSettings)} | {
            "teacher": None,
            "out": str(self.folder / stage),
            "resume": holds_run(self.folder / stage),
        }
        run = train(FAMILY, lambda *_: job, options | changes)
        self.devices.gather(None)  # waits for the writer's checkpoints
        return run


def in_classes_of(job: Job, start: Checkpoint) -> Checkpoint:
    """A detector as the job's own model, with its classes and no others."""
    model = job.build(job.config, len(job.card.classes))
    with silence():
        start_from(model, job.card.classes, start, job.weights)
    card = replace(job.card, threshold=start.card.threshold)
    return Checkpoint(card, job.config, model.arrays())


def _from(job: Job, child: Checkpoint) -> Job:
    card = replace(job.card, size=child.config.size)
    start = Checkpoint(card, child.config, child.weights)
    return replace(job, card=card, config=child.config, weights="the search's winner", start=start)
