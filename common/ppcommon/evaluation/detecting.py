"""Running a model over a split. Checkpoints and exports go through this alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from ppcommon.arrays import Array
from ppcommon.data.dataset import Sample, Split
from ppcommon.progress import bar
from ppcommon.runtime.card import Card, detections_for
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.tiling import detect_tiled, first_looks
from ppcommon.threads import map_ahead

# A picture's detections as rows of x1, y1, x2, y2, score and the model's class.
Found = Array


def most_objects(samples: Sequence[Sample]) -> int:
    return max((int((~sample.objects["crowd"]).sum()) for sample in samples), default=0)


def for_scoring(card: Card, split: Split) -> Card:
    """With the caps that this split needs, so that every model is scored on it alike.

    They are fixed, as COCO's rules have them. Caps that the user chose stay.
    """
    objects = most_objects(split.samples)
    return card.capped_at(detections_for(objects)) if card.caps_follow_data and objects else card


def looks_at(samples: Sequence[Sample], card: Card) -> int:
    """About how many times the network runs to detect in them all."""
    if not card.tile:
        return len(samples)
    return sum(len(first_looks(sample.size, card.geometry.tile(card.tile))) for sample in samples)


def detect_all(
    pipeline: Pipeline,
    samples: Sequence[Sample],
    workers: int = 0,
    batch: int = 1,
    threshold: float | None = None,
) -> list[Found]:
    """In tiles, if the model has them. The threshold is by default the low one that AP needs."""
    card = pipeline.card
    wanted = Selection(card.nms.score if threshold is None else threshold)
    results: Iterator[Detections]
    if card.tile:
        pictures = map_ahead(lambda s: read_picture(s.path)[0], samples, workers, workers)
        results = (_tiled(pipeline, picture, card.tile, wanted) for picture in pictures)
    else:
        results = _whole(pipeline, samples, wanted, workers, batch)
    with bar("evaluating", len(samples), unit="picture", iterable=results) as each_result:
        return [np.column_stack([kept.boxes, kept.scores, kept.class_ids]) for kept in each_result]


def _tiled(pipeline: Pipeline, picture: Array, tile: int, wanted: Selection) -> Detections:
    """COCO's cap is on a picture, and not on each window."""
    found = detect_tiled(pipeline, picture, tile, wanted)
    return found[np.argsort(-found.scores, kind="stable")[: pipeline.card.nms.max_detections]]


def _whole(
    pipeline: Pipeline, samples: Sequence[Sample], wanted: Selection, workers: int, batch: int
) -> Iterator[Detections]:
    inputs = map_ahead(lambda s: pipeline.read(s.path)[0], samples, workers, 2 * batch + workers)
    for start in range(0, len(samples), batch):
        group = samples[start : start + batch]
        outputs = pipeline.network(np.stack([next(inputs) for _ in group]), wanted.threshold)
        for sample, boxes, scores in zip(group, *outputs, strict=True):
            yield pipeline.postprocess(boxes, scores, sample.size, wanted)


def in_classes_of(split: Split, classes: Sequence[str], found: list[Found]) -> list[Found]:
    """Renumber the model's `classes` as the split's, by name. Classes it lacks are dropped."""
    numbers = {name: index for index, name in enumerate(split.classes)}
    table = np.array([numbers.get(name, -1) for name in classes])
    renumbered = [np.column_stack([rows[:, :5], table[rows[:, 5].astype(int)]]) for rows in found]
    return [rows[rows[:, 5] >= 0] for rows in renumbered]
