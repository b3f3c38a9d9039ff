"""A search's three training runs. Each is the ordinary trainer, in a folder of its own."""

from dataclasses import asdict, dataclass, fields, replace
from itertools import islice
from pathlib import Path

import paddle

from picodet.family import FAMILY
from picodet.nas.settings import SearchSettings
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.network import Supernet
from picodet.nas.supernet.sandwich import Sandwich
from picodet.nas.supernet.widening import widened
from ppcommon.data.loader import Loader
from ppcommon.layers.model import Model
from ppcommon.training.devices import Devices
from ppcommon.training.job import Job
from ppcommon.training.objectives import Supervised
from ppcommon.training.run import Run, plan_for, train
from ppcommon.training.run_folder import holds_run
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint
from ppcommon.weights.starting import start_from

# Of `--minutes`. The supernet's step is about five of a detector's.
TIME_SHARES = {"detector": 0.2, "supernet": 0.45, "candidates": 0.15, "finetune": 0.2}
_SUPERNET_SHARE = 4  # a fine-tuned supernet gets one in this many of a detector's epochs
_IMPORTANCE_BATCHES = 16


@dataclass(frozen=True)
class Stages:
    settings: SearchSettings
    layout: Layout
    devices: Devices
    folder: Path

    def detector(self, job: Job) -> Checkpoint | None:
        """The start, taught any classes that it lacks: that is cheaper here than in the supernet."""
        start = job.start
        if start is None or start.backbone_only or set(job.card.classes) <= set(start.card.classes):
            return start
        # The supernet uses each batch's statistics, so the weights that it inherits must suit those.
        live = replace(job, config=job.config.with_live_norm())
        return read_checkpoint(self._train("detector", live, self.settings.epochs).best, FAMILY)

    def supernet(self, job: Job, start: Checkpoint | None) -> Checkpoint:
        settings, space = self.settings, self.layout.space
        epochs = plan_for(job, settings, self.devices).epochs
        if start and not start.backbone_only:
            epochs = -(-epochs // _SUPERNET_SHARE)
        wide = replace(
            job,
            card=replace(job.card, model="supernet"),
            config=space.config(space.largest).with_live_norm(),
            weights="the widened detector" if start else job.weights,
            start=start and self._widened(job, start),
            objective=self._sandwich,
        )
        run = self._train("supernet", wide, settings.supernet_epochs or epochs)
        # `best` is the largest child's best. The small ones go on learning after that.
        return read_checkpoint(run.last, FAMILY)

    def finetune(self, job: Job, child: Checkpoint) -> Run:
        card = replace(child.card, model=f"{job.card.model}-searched")
        tuned = replace(job, card=card, config=child.config, weights="the supernet", start=child)
        return self._train("finetune", tuned, self.settings.epochs)

    def _sandwich(self, model: Model) -> Sandwich:
        return Sandwich(Supernet(model, self.layout), Supervised(model), self.settings.seed)

    def _widened(self, job: Job, start: Checkpoint) -> Checkpoint:
        paddle.seed(self.settings.seed)
        model = job.build(job.config, len(job.card.classes))
        start_from(model, job.card.classes, start, job.weights)
        batch = min(8, plan_for(job, self.settings, self.devices).batch)
        loader = Loader(
            job.training.samples,
            job.config.finetune.augment,
            job.config.size,
            batch,
            fit=job.config.fit,
        )
        largest = self.layout.build(self.layout.space.largest)
        weights = widened(model, largest, islice(loader.epoch(0), _IMPORTANCE_BATCHES))
        return Checkpoint(job.card, largest.config, weights)

    def _train(self, stage: str, job: Job, epochs: int | None) -> Run:
        given, minutes = asdict(self.settings), self.settings.minutes
        options = {each.name: given[each.name] for each in fields(TrainSettings)} | {
            "epochs": epochs,
            "minutes": minutes and minutes * TIME_SHARES[stage],
            "patience": None if stage == "supernet" else self.settings.patience,
            "out": str(self.folder / stage),
            "resume": holds_run(self.folder / stage),
        }
        run = train(FAMILY, lambda *_: job, options)
        self.devices.gather(None)  # waits for the writer's checkpoints
        return run
