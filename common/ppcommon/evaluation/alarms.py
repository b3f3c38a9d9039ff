"""False alarms on pictures that have nothing to find in them."""

from collections import Counter
from dataclasses import dataclass

from ppcommon.data.dataset import Sample
from ppcommon.data.digests import Digests
from ppcommon.data.empty_pictures import read_empty_pictures
from ppcommon.data.unseen import trained_on
from ppcommon.errors import UserError
from ppcommon.evaluation.detecting import detect_all
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.pipeline import Pipeline


@dataclass(frozen=True)
class Alarms:
    threshold: float  # the model's own, which `predict` uses
    pictures: int
    pictures_with_alarms: int
    by_class: dict[str, int]  # detections, the commonest first


def false_alarms(pipeline: Pipeline, folder: PathLike, labelled: list[Sample]) -> Alarms:
    """On the folder's pictures that the model did not train on."""
    card, digests = pipeline.card, Digests()
    samples = read_empty_pictures(folder, labelled, digests)
    seen = set(trained_on(samples, card.origin, digests))
    if len(seen) == len(samples):
        raise UserError(
            f"The model trained on every picture of {folder}, so its false alarms there would "
            "flatter it. Give backgrounds that it has not seen."
        )
    if seen:
        log.info("Leaving out the %d backgrounds that the model trained on.", len(seen))
    unseen = [sample for sample in samples if sample not in seen]
    found = detect_all(pipeline, unseen, batch=pipeline.batch, threshold=card.threshold)
    names = Counter(card.classes[int(label)] for rows in found for label in rows[:, 5])
    alarmed = sum(len(rows) > 0 for rows in found)
    return Alarms(card.threshold, len(unseen), alarmed, dict(names.most_common()))
