"""Evaluating a detector on a data set."""

from collections.abc import Sequence
from dataclasses import replace

from ppcommon.data.check import announce
from ppcommon.data.dataset import Dataset, Split
from ppcommon.data.digests import Digests
from ppcommon.data.sets import joined, unlabelled_lines
from ppcommon.data.splits import evaluation_splits
from ppcommon.data.unseen import trained_on
from ppcommon.errors import UserError
from ppcommon.evaluation.alarms import false_alarms
from ppcommon.evaluation.coco_metrics import Judge, check_judge
from ppcommon.evaluation.detecting import detect_all, for_scoring, most_objects
from ppcommon.evaluation.scoring import Evaluation
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline


def evaluate(
    pipeline: Pipeline,
    sets: Sequence[Dataset],
    split: str | None,
    threads: int,
    judge: Judge = "own",
    backgrounds: PathLike | None = None,
) -> Evaluation:
    """Only a split that is asked for by name may hold pictures that the model trained on."""
    check_judge(judge)
    for data in sets:
        announce(data)
    for line in unlabelled_lines(sets, "Such objects with no box are no false alarms there."):
        log.info("%s", line)
    parts, origin = evaluation_splits(sets, split, pipeline.card), pipeline.card.origin
    chosen = joined([part for part in parts if part.samples])
    seen = 0 if split is None else len(trained_on(chosen.samples, origin, Digests()))
    if seen:
        log.warning(
            "The model trained on %s%d of these %d pictures, so the figures flatter it.",
            *("at least " * (origin.record == "sample"), seen, len(chosen.samples)),
        )
    elif split is not None and origin.record == "names" and chosen.name not in ("val", "test"):
        log.warning("If the model trained on these pictures, the figures flatter it.")
    alarms = None if backgrounds is None else false_alarms(pipeline, backgrounds, chosen.samples)
    result = evaluate_split(pipeline, chosen, threads)
    return replace(result, judge=judge, trained_on=seen, alarms=alarms, parts=parts)


def evaluate_split(pipeline: Pipeline, split: Split, threads: int) -> Evaluation:
    _check_classes(pipeline.card, split)
    card, fullest = for_scoring(pipeline.card, split), most_objects(split.samples)
    if pipeline.nms_inside and card.nms.max_detections > pipeline.card.nms.max_detections:
        card = replace(pipeline.card, caps_follow_data=False)
    if fullest > card.nms.max_detections:
        log.warning(
            "A picture has %d objects, but only %d detections are kept. %s--max-detections raises that.",
            *(fullest, card.nms.max_detections, "Exporting with " * pipeline.nms_inside),
        )
    workers = 1 if threads > 1 else 0
    found = detect_all(replace(pipeline, card=card), split.samples, workers, pipeline.batch)
    return Evaluation(split, card, found)


def _check_classes(card: Card, split: Split) -> None:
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
