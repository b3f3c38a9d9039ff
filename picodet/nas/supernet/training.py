"""The stage that trains a supernet."""

from dataclasses import replace
from itertools import islice

import paddle

from picodet.nas.parts import Parts
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.network import Supernet
from picodet.nas.supernet.sandwich import Sandwich
from picodet.nas.supernet.widening import widened
from ppcommon.data.loader import Loader
from ppcommon.layers.model import Model
from ppcommon.training.objectives import Supervised
from ppcommon.training.run import plan_for
from ppcommon.weights.checkpoint import Checkpoint
from ppcommon.weights.starting import start_from

_SUPERNET_SHARE = 4  # a fine-tuned supernet gets one in this many of a detector's epochs
_IMPORTANCE_BATCHES = 16


def trained_supernet(parts: Parts, layout: Layout, start: Checkpoint | None) -> Checkpoint:
    """It is also an ordinary model: the largest child."""
    job, stages, settings = parts.job, parts.stages, parts.stages.settings
    epochs = plan_for(job, settings, stages.devices).epochs
    if start and not start.backbone_only:
        epochs = -(-epochs // _SUPERNET_SHARE)

    def sandwich(model: Model) -> Sandwich:
        teaching = settings.recipe != "paper"
        return Sandwich(Supernet(model, layout), Supervised(model), settings.seed, teaching)

    to_do = start and not stages.is_over("supernet", "candidates.json")
    wide = replace(
        job,
        card=replace(job.card, model="supernet"),
        config=layout.space.largest.config(parts.base).with_live_norm(),
        weights="the widened detector" if start else job.weights,
        start=_widened(parts, layout, start) if start and to_do else None,
        objective=sandwich,
    )
    # `best` is the largest child's best. The small ones go on learning after that.
    changes = {"epochs": settings.supernet_epochs or epochs, "patience": None}
    return stages.once("supernet", "candidates.json", "last", wide, **changes)


def _widened(parts: Parts, layout: Layout, start: Checkpoint) -> Checkpoint:
    job, stages, config = parts.job, parts.stages, parts.base
    paddle.seed(stages.settings.seed)
    model = job.build(config, len(job.card.classes))
    start_from(model, job.card.classes, start, job.weights)
    batch = min(8, plan_for(job, stages.settings, stages.devices).batch)
    loader = Loader(
        job.training.samples, config.finetune.augment, config.size, batch, fit=config.fit
    )
    largest = layout.build(layout.space.largest)
    weights = widened(model, largest, islice(loader.epoch(0), _IMPORTANCE_BATCHES))
    return Checkpoint(job.card, largest.config, weights)
