"""Evaluating a detector on a data set."""

from dataclasses import replace

from ppcommon.api.detector import Detector
from ppcommon.api.splits import evaluation_split
from ppcommon.data.check import announce
from ppcommon.data.dataset import Split
from ppcommon.data.reading import read_dataset
from ppcommon.engine.evaluation import detect_all
from ppcommon.engine.scoring import Evaluation
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.exports import ExportedNetwork
from ppcommon.runtime.pipeline import Pipeline


def evaluate(
    detector: Detector, data: PathLike, split: str | None, images: PathLike | None
) -> Evaluation:
    dataset = read_dataset(data, images)
    announce(dataset)
    return evaluate_split(detector, evaluation_split(dataset, split, detector.card))


def evaluate_split(detector: Detector, split: Split) -> Evaluation:
    card = detector.card
    present = {
        split.classes[index]
        for sample in split.samples
        for index in sample.objects["class_id"].tolist()
    }
    unknown = sorted(present - set(card.classes))
    if present and len(unknown) == len(present):
        raise UserError(
            f"The model knows none of the data's classes ({', '.join(unknown[:8])}). "
            f"Its own begin with: {', '.join(card.classes[:8])}."
        )
    if unknown:
        log.warning("The model does not know these classes, which score 0: %s.", ", ".join(unknown))
    fullest = max(len(sample.objects) for sample in split.samples)
    if fullest > card.nms.max_detections:
        log.warning(
            "A picture has %d objects, but only %d detections are kept. --max-detections raises that.",
            fullest,
            card.nms.max_detections,
        )
    workers = 1 if detector.threads > 1 else 0
    # Paddle's cost for each call is worth sharing; the runtimes have next to none.
    batch = 1 if detector.model is None else 8
    return Evaluation(split, card, detect_all(detector.pipeline, split.samples, workers, batch))


def evaluate_export(detector: Detector, network: ExportedNetwork, split: Split) -> Evaluation:
    """`detector`'s export, before it is published."""
    pipeline = Pipeline(detector.card, network, network.manifest.nms_inside)
    return evaluate_split(replace(detector, pipeline=pipeline, model=None), split)
