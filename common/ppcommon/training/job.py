"""What a training run is to learn: the model, the pictures and the weights it starts from."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ppcommon.config import Config
from ppcommon.config_files import changed
from ppcommon.data.check import announce, check
from ppcommon.data.dataset import Dataset, Split, resized_objects
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import training_splits
from ppcommon.family import Family
from ppcommon.files import PathLike
from ppcommon.layers.model import Model
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.training.objectives import Objective, Supervised
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint
from ppcommon.weights.starting import starting_point

_MOST_DECODED = 5000  # pictures that are all decoded before training; `check` has no such limit


@dataclass(frozen=True)
class Job:
    card: Card
    config: Config
    training: Split
    validation: Split
    weights: str  # what `start` is called
    start: Checkpoint | None
    build: Callable[[Config, int], Model]
    objective: Callable[[Model], Objective] = Supervised

    def outline(self) -> dict[str, object]:
        """What must be the same for a run to go on. Folders may move."""

        def names(split: Split) -> int:
            return zlib.crc32(b"/".join(os.fsencode(Path(s.path).name) for s in split.samples))

        return {
            "classes": list(self.card.classes),
            "training pictures": names(self.training),
            "validation pictures": names(self.validation),
        }


def detection_job(
    family: Family, data: PathLike, settings: TrainSettings, last: Checkpoint | None
) -> Job:
    """The job of `train`. A run that resumes from `last` takes its model from there."""
    name, config = (last.card.model, last.config) if last else config_for(family, settings)
    dataset = _checked_data(data, settings, config)
    val = _checked_data(settings.val, settings, config) if settings.val else None
    training, validation, held_out = training_splits(dataset, val, settings.seed)
    if not getattr(config, settings.recipe).keep_background:
        labelled = [sample for sample in training.samples if not sample.objects["crowd"].all()]
        training = replace(training, samples=labelled)

    weights = settings.weights or {"finetune": "official", "paper": "imagenet"}[settings.recipe]
    start = None
    if last is None:
        sizes = resized_objects(training.samples, config.size)
        config = family.fit_to_data(config, sizes, may_change=settings.recipe == "finetune")
        if start := starting_point(weights, family, name, config):
            config = family.fit_to_weights(config, start.weights)
    ids = _category_ids(training)
    card = Card(family.name, name, dataset.classes, config.size, config.nms, ids, held_out=held_out)
    return Job(card, config, training, validation, weights, start, family.build)


def config_for(family: Family, settings: TrainSettings) -> tuple[str, Config]:
    """Without --model, a checkpoint given as --weights says what the model is."""
    if settings.model is None and (settings.weights or "").endswith(".safetensors"):
        start = read_checkpoint(Path(settings.weights or ""), family)
        return start.card.model, changed(start.config, settings.config_changes(), "settings")
    model = settings.model or family.default_model
    return Path(model).stem, family.config(model, settings.config_changes())


def _checked_data(data: PathLike, settings: TrainSettings, config: Config) -> Dataset:
    found = check(read_dataset(data, settings.images), config.size, _MOST_DECODED)
    announce(found.data)
    for line in found.advice():
        log.warning("%s", line)
    return found.data


def _category_ids(split: Split) -> tuple[int, ...]:
    ids = split.category_ids
    return tuple(ids[name] for name in split.classes) if ids.keys() >= set(split.classes) else ()
