"""What a training run is to learn: the model, the pictures and the weights it starts from."""

import math
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ppcommon.arrays import Size
from ppcommon.config import Config
from ppcommon.config_files import changed
from ppcommon.data.check import NOT_BACKGROUND, announce, decoded, problem_lines
from ppcommon.data.class_choice import as_validation, in_common_classes, renaming_for
from ppcommon.data.dataset import Dataset, Sample, Split, resized_objects
from ppcommon.data.digests import Digests, labels_digest
from ppcommon.data.empty_pictures import read_empty_pictures
from ppcommon.data.sets import Paths, read_each, shared_pictures, unlabelled_lines
from ppcommon.data.splits import refuse_unlabelled, training_splits
from ppcommon.evaluation.detecting import most_objects
from ppcommon.evaluation.matching import Matches
from ppcommon.family import Family
from ppcommon.layers.model import Model
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.origin import Origin, digest, unpacked
from ppcommon.text import printable
from ppcommon.training.input_choice import with_input_for
from ppcommon.training.lost_classes import announce_lost_classes
from ppcommon.training.objectives import Objective, Supervised
from ppcommon.training.plan import for_objects
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.checkpoint import Checkpoint
from ppcommon.weights.importing import open_weights
from ppcommon.weights.starting import is_path, starting_point

_USUAL_WEIGHTS = {"finetune": "official", "paper": "imagenet"}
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
    # The paths of validation pictures that the model also trains on. They are not scored.
    repeated: frozenset[str] = frozenset()
    digests: Digests = field(default_factory=Digests)
    backgrounds: list[Sample] = field(default_factory=list)
    teacher: Checkpoint | None = None  # the objective's, which is stored with the run
    drawn: Size | None = None  # the input that batches are drawn for, if the objective shrinks them
    threshold: Callable[[Matches], float | None] = Matches.cautious_threshold

    def windows(self) -> list[Sample]:
        """The training pictures, each as many times as it has room for a tile."""
        if not self.config.tile:
            return self.training.samples
        area = math.prod(self.card.geometry.tile(self.config.tile))
        return [
            sample
            for sample in self.training.samples
            for _ in range(max(1, round(math.prod(sample.size) / area)))
        ]

    def scored(self) -> Split:
        samples = [each for each in self.validation.samples if each.path not in self.repeated]
        return replace(self.validation, samples=samples)

    def having_seen(self, teacher: Origin) -> "Job":
        """A model knows its teacher's pictures too, so they would flatter it."""
        known, origin = set(unpacked(teacher.trained_on)), self.card.origin
        if known <= set(unpacked(origin.trained_on)):
            return self
        origin = origin.after_training(known, ())
        repeated = _repeated(self.validation, set(unpacked(origin.trained_on)), self.digests)
        return replace(self, card=replace(self.card, origin=origin), repeated=repeated)

    def outline(self) -> dict[str, object]:
        """What must be the same for a run to go on. Folders may move."""
        outline: dict[str, object] = {"classes": list(self.card.classes)}
        for role, split in (("training", self.training), ("validation", self.validation)):
            names = b"/".join(os.fsencode(Path(sample.path).name) for sample in split.samples)
            content = "".join(self.digests.of(split.samples))
            outline |= {
                f"{role} pictures": zlib.crc32(names),
                f"{role} pictures' content": digest(content.encode()),
                f"{role} labels": labels_digest(split.samples),
            }
        if self.backgrounds:
            outline["backgrounds"] = digest("".join(self.digests.of(self.backgrounds)).encode())
        if self.teacher:
            arrays = (array.tobytes() for _, array in sorted(self.teacher.weights.items()))
            outline["teacher"] = digest(b"".join(arrays))
        return outline


def detection_job(
    family: Family,
    data: Paths,
    settings: TrainSettings,
    last: Checkpoint | None,
    choose_input: bool = True,
    begun: Origin | None = None,
) -> Job:
    """The job of `train`. A run that resumes from `last` takes its model from there.

    `begun` is the origin of a run that goes on with no `last` of its own, as a search does.
    """
    given = None if last else _start_that_is_the_model(family, settings)
    name, config = (last.card.model, last.config) if last else config_for(family, settings, given)
    digests = Digests()
    sets, val = _checked_data(data, settings, digests)
    weights = str(settings.weights or _USUAL_WEIGHTS[settings.recipe])
    start = None if last else given or starting_point(weights, family, name, config)
    parent = last or start
    origin = parent.card.origin if parent else Origin()
    resuming = bool(last or begun)
    division = training_splits(sets, val, settings.seed, digests, begun or origin, resuming)
    offered, validation = division.training, division.validation
    training = offered
    if not getattr(config, settings.recipe).keep_background:
        labelled = [sample for sample in offered.samples if not sample.objects["crowd"].all()]
        training = replace(offered, samples=labelled)

    if last is None:
        known = start.card.classes if start and not start.backbone_only else ()
        announce_lost_classes(training, known, settings.keep)
        if start:
            config = family.fit_to_weights(config, start.weights)
            config = config if start.backbone_only else family.fit_to_start(config, start.config)
        if choose_input:
            config = with_input_for(training.samples, config, settings, start)
        sizes = resized_objects(training.samples, config.size, config.fit, config.tile)
        free = (
            settings.recipe == "finetune" and not settings.keep
        )  # kept classes need their anchors
        config = family.fit_to_data(config, sizes, may_change=free)
        if start and not start.backbone_only and _leaves_rate(family, config, settings):
            config = replace(config, finetune=for_objects(config.finetune, len(sizes)))
        if not start or start.backbone_only or set(config.strides) - set(start.config.strides):
            config = config.with_live_norm()

    labelled = [sample for each in (*sets, val) if each for sample in each.samples()]
    folder = settings.backgrounds
    backgrounds = read_empty_pictures(folder, labelled, digests) if folder else []
    pairs = zip(backgrounds, digests.of(backgrounds), strict=True)
    backgrounds = [sample for sample, each in pairs if each not in division.set_aside]
    seen = digests.of([*offered.samples, *backgrounds])
    card = Card.of(family.name, name, offered.classes, config)
    card = replace(
        card,
        category_ids=_category_ids(training),
        caps_follow_data=card.caps_follow_data and not _chooses_caps(settings),
        origin=origin.after_training(seen, division.set_aside),
    ).with_room_for(most_objects([*training.samples, *validation.samples]))
    repeated = _repeated(validation, unpacked(card.origin.trained_on).union(seen), digests)
    return Job(
        *(card, config, training, validation, weights, start, family.build),
        repeated=repeated,
        digests=digests,
        backgrounds=backgrounds,
    )


def _start_that_is_the_model(family: Family, settings: TrainSettings) -> Checkpoint | None:
    """Without --model, a file or folder given as --weights says what the model is."""
    if settings.model is None and is_path(settings.weights):
        return open_weights(Path(str(settings.weights)), family)
    return None


def config_for(
    family: Family, settings: TrainSettings, start: Checkpoint | None = None
) -> tuple[str, Config]:
    """`start` is the checkpoint that says what the model is, if it has been read already."""
    if start := start or _start_that_is_the_model(family, settings):
        name, config = start.card.model, start.config
        if name in family.models():  # how an earlier run learned is no part of the model
            config = replace(config, finetune=family.config(name).finetune)
        return name, changed(config, settings.config_changes(), "settings")
    model = settings.model or family.default_model
    return printable(Path(model).stem), family.config(model, settings.config_changes())


def _chooses_caps(settings: TrainSettings) -> bool:
    """Even at their usual values, which the config cannot tell from no choice."""
    return bool(_keys_set(settings, "nms") & {"nms.max_detections", "nms.candidates_per_class"})


def _leaves_rate(family: Family, config: Config, settings: TrainSettings) -> bool:
    usual = config.finetune.rate == family.config_type().finetune.rate
    chosen = "finetune.rate" in _keys_set(settings, "finetune")
    return settings.recipe == "finetune" and usual and not chosen


def _keys_set(settings: TrainSettings, section: str) -> set[str]:
    """A whole config, as a run or a search writes it, lists even those that nobody chose."""
    own = settings.own_config()
    trees = [settings.set] if own.keys() >= set(Config.__annotations__) else [settings.set, own]
    nested = (f"{section}.{key}" for tree in trees for key in tree.get(section, ()))
    return set(nested).union(*trees)


def _repeated(validation: Split, seen: set[str], digests: Digests) -> frozenset[str]:
    pairs = zip(validation.samples, digests.of(validation.samples), strict=True)
    paths = frozenset(sample.path for sample, each in pairs if each in seen)
    if not paths:
        return paths
    if any(len(sample.objects) for sample in validation.samples if sample.path not in paths):
        log.warning("%d validation pictures are also trained on, and are not scored.", len(paths))
        return paths
    log.warning("The validation pictures are also trained on, so this run's AP flatters the model.")
    return frozenset()


def _checked_data(
    data: Paths, settings: TrainSettings, digests: Digests
) -> tuple[list[Dataset], Dataset | None]:
    """The data sets, and --val's, all with the same classes."""
    read = read_each(data, settings.images)
    others = read_each(settings.val, settings.images, len(read) > 1) if settings.val else []
    renaming = renaming_for(read + others if settings.classes else read, settings.classes)
    read, val = list(map(_announced, read)), next(map(_announced, others), None)
    sets = in_common_classes(read, renaming)
    refuse_unlabelled(sets)
    for line in unlabelled_lines(sets, NOT_BACKGROUND):
        log.info("%s", line)
    for line in problem_lines(shared_pictures(sets, digests), 3):
        log.warning("%s", line)
    return sets, val and as_validation(val, read, renaming, settings.classes is not None)


def _announced(data: Dataset) -> Dataset:
    announce(found := decoded(data, _MOST_DECODED))
    return found


def _category_ids(split: Split) -> tuple[int, ...]:
    ids = split.category_ids
    return tuple(ids[name] for name in split.classes) if ids.keys() >= set(split.classes) else ()
