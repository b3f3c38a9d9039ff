"""The search's last step in the paper: pretraining the backbone that it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from picodet.family import FAMILY
from picodet.pretraining.classifier import Classifier
from picodet.pretraining.image_folder import read_image_folder, splits_of
from ppcommon.config import Augment
from ppcommon.config_files import changed
from ppcommon.errors import UserError
from ppcommon.evaluation.detecting import detect_all
from ppcommon.layers.network import PaddleNetwork
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.threads import cores
from ppcommon.training.history import Callback, Run
from ppcommon.training.job import Job, config_for
from ppcommon.training.run import train
from ppcommon.training.settings import TrainSettings
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint

_SIZE = 224
_AUGMENT = Augment(size_range=(0, 0))  # crops, colours and mirrors


@dataclass(frozen=True)
class Pretrained:
    run: Run
    backbone: Path  # for `--weights`
    accuracy: float  # top-1, as a fraction; 0 in a process that is not the writer


def pretrain(data: Path, options: Mapping[str, Any], callbacks: Sequence[Callback]) -> Pretrained:
    others = any(map(options.get, ("val", "images", "keep", "teacher", "backgrounds", "classes")))
    if options.get("weights") not in (None, "none") or others:
        raise UserError(
            "Pretraining starts from random weights, and takes no --val, --images, --keep, --teacher, "
            "--backgrounds or --classes."
        )
    jobs = []

    def make_job(settings: TrainSettings, last: Checkpoint | None) -> Job:
        jobs.append(_job(data, settings))
        return jobs[0][0]

    run = train(FAMILY, make_job, options, "pretrain", callbacks=callbacks)
    backbone = run.folder / "backbone.safetensors"
    if not run.writer:
        return Pretrained(run, backbone, 0.0)
    (job, detector), best = jobs[0], read_checkpoint(run.best, FAMILY)
    weights = {name: array for name, array in best.weights.items() if name.startswith("backbone.")}
    save_checkpoint(replace(detector, weights=weights), backbone)
    return Pretrained(run, backbone, _accuracy(job, best, options.get("threads") or cores()))


def _job(data: Path, settings: TrainSettings) -> tuple[Job, Checkpoint]:
    """Also the detector that the backbone is for, which keeps its own size and recipes."""
    settings.refuse_input_choices("pretrain")
    name, detector = config_for(FAMILY, replace(settings, size=None))
    config = changed(
        detector,
        {"size": settings.size or _SIZE, "nms.score": 0.0, "nms.max_detections": 5},
        "settings",
    ).with_live_norm()
    config = replace(
        config, **{settings.recipe: replace(getattr(config, settings.recipe), augment=_AUGMENT)}
    )
    dataset = read_image_folder(data)
    training, validation = splits_of(dataset, settings.seed)
    card = Card.of(FAMILY.name, name, dataset.classes, config)
    job = Job(card, config, training, validation, "none", None, Classifier)  # type: ignore[arg-type]
    return job, Checkpoint(Card.of(FAMILY.name, name, (), detector), detector, {})


def _accuracy(job: Job, best: Checkpoint, threads: int) -> float:
    model, samples = job.build(job.config, len(job.card.classes)), job.validation.samples
    model.assign(best.weights, "The classifier's checkpoint")
    model.eval()
    found = detect_all(Pipeline(job.card, PaddleNetwork(model, threads)), samples, threads - 1, 32)
    pairs = zip(found, samples, strict=True)
    return sum(int(rows[0, 5] == sample.objects["class_id"][0]) for rows, sample in pairs) / len(
        samples
    )
