"""Evaluating a detector on a data set."""

from ppcommon.data.check import announce
from ppcommon.data.dataset import Split
from ppcommon.data.reading import read_dataset
from ppcommon.data.splits import evaluation_split
from ppcommon.errors import UserError
from ppcommon.evaluation.detecting import detect_all
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.pipeline import Pipeline


def evaluate(
    pipeline: Pipeline, data: PathLike, split: str | None, images: PathLike | None, threads: int
) -> Evaluation:
    dataset = read_dataset(data, images)
    announce(dataset)
    return evaluate_split(pipeline, evaluation_split(dataset, split, pipeline.card), threads)


def evaluate_split(pipeline: Pipeline, split: Split, threads: int) -> Evaluation:
    card = pipeline.card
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
    workers = 1 if threads > 1 else 0
    return Evaluation(split, card, detect_all(pipeline, split.samples, workers, pipeline.batch))
