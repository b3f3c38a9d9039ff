"""Detections against objects at IoU 0.5: what precision, recall and the best threshold come from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppcommon.arrays import Array
from ppcommon.data.dataset import Split
from ppcommon.evaluation.detecting import Found
from ppcommon.ops.nms import overlaps, shares_inside

MATCH_IOU = 0.5
_THRESHOLDS = np.arange(5, 96) / 100
_CAUTIOUS = 0.6


@dataclass(frozen=True)
class Matches:
    """Every detection that counts, best first, and the objects there were to find."""

    scores: Array
    classes: Array
    pictures: Array
    rows: Array  # its place among its picture's detections
    targets: Array  # which of its picture's counted objects it was the first to find, or -1
    objects: Array  # per class

    @cached_property
    def hits(self) -> Array:
        return self.targets >= 0

    def above(self, threshold: float) -> int:
        """How many detections score above it."""
        return int(np.searchsorted(-self.scores, -threshold))

    def counts(self, threshold: float) -> tuple[Array, Array]:
        """Per class: detections above the threshold, and the hits among them."""
        end = self.above(threshold)
        classes, length = self.classes[:end], len(self.objects)
        return np.bincount(classes, minlength=length), np.bincount(classes, self.hits[:end], length)

    def best_threshold(self) -> float | None:
        """The middle one of the thresholds with the best F1, averaged over classes."""
        if not self.hits[self.scores > _THRESHOLDS[0]].any():
            return None
        f1 = self.mean_f1()[1]
        best = np.flatnonzero(f1 >= f1.max() - 1e-9)
        return float(_THRESHOLDS[best[len(best) // 2]])

    def cautious_threshold(self) -> float | None:
        """The best threshold, raised towards 0.6 as far as these pictures cannot tell the loss.

        They are few, and all of the model's own kind of scene, so they undercount false alarms.
        """
        if (best := self.best_threshold()) is None:
            return None
        as_good = self._as_good()
        return max(best, float(as_good[as_good <= _CAUTIOUS].max(initial=0)))

    def threshold_near(self, wanted: float) -> float:
        """The nearest to `wanted` of those that these pictures cannot tell from the best."""
        return float(min(self._as_good(), key=lambda each: abs(each - wanted), default=wanted))

    def _as_good(self) -> Array:
        f1, objects = self.mean_f1()[1], self.objects.sum()
        smoothed = (f1.max() * objects + 1) / (objects + 2)
        error = np.sqrt(smoothed * (1 - smoothed) / objects)
        return _THRESHOLDS[(f1 >= f1.max() - error) & (f1 > 0)]

    def mean_f1(self) -> tuple[Array, Array]:
        present = self.objects > 0
        values = [
            (2 * hits / np.maximum(made + self.objects, 1))[present].mean()
            for made, hits in map(self.counts, _THRESHOLDS)
        ]
        return _THRESHOLDS, np.array(values)

    def curve(self, class_id: int) -> tuple[Array, Array]:
        """Recall, and the best precision at that recall or beyond."""
        found = np.cumsum(self.hits[self.classes == class_id])
        precision = found / np.arange(1, len(found) + 1)
        return found / max(self.objects[class_id], 1), np.maximum.accumulate(precision[::-1])[::-1]

    def voc_ap50(self) -> float:
        """The area under each class's curve, at every point, as VOC has it since 2010."""
        curves = map(self.curve, np.flatnonzero(self.objects).tolist())
        return float(
            np.mean([np.diff(recall, prepend=0) @ precision for recall, precision in curves])
        )


def counted(objects: Array) -> Array:
    return ~(objects["crowd"] | objects["difficult"])


def excused(rows: Found, objects: Array) -> Array:
    """The detections that lie on a difficult object, or mostly inside a crowd, of their class."""
    others = objects[~counted(objects)]
    boxes, regions = rows[:, :4], others["box"]
    overlap = np.where(others["crowd"], shares_inside(boxes, regions), overlaps(boxes, regions))
    return ((overlap >= MATCH_IOU) & (rows[:, 5:] == others["class_id"])).any(axis=1)


def match(split: Split, found: list[Found]) -> Matches:
    """VOC's rule: a detection goes to the object of its class that it overlaps most."""
    parts, objects = [], np.zeros(len(split.classes), int)
    for picture, (sample, rows) in enumerate(zip(split.samples, found, strict=True)):
        truth = sample.objects[counted(sample.objects)]
        np.add.at(objects, truth["class_id"], 1)
        targets = np.full(len(rows), -1)
        if len(truth):
            iou = overlaps(rows[:, :4], truth["box"]) * (rows[:, 5:] == truth["class_id"])
            close = np.flatnonzero(iou.max(axis=1) >= MATCH_IOU)
            taken, first = np.unique(iou[close].argmax(axis=1), return_index=True)
            targets[close[first]] = taken
        places = np.arange(len(rows))
        table = np.column_stack([rows[:, 4:], np.full(len(rows), picture), places, targets])
        if len(truth) < len(sample.objects):
            table = table[(targets >= 0) | ~excused(rows, sample.objects)]
        if sample.unlabelled:  # what has no box may still be there
            table = table[(table[:, 4] >= 0) | ~np.isin(table[:, 1], list(sample.unlabelled))]
        parts.append(table)
    table = np.concatenate(parts)
    order = np.argsort(-table[:, 0], kind="stable")
    classes, pictures, places, targets = (table[order, n].astype(np.int32) for n in range(1, 5))
    return Matches(table[order, 0], classes, pictures, places, targets, objects)


def confusions(
    split: Split, found: list[Found], matches: Matches, threshold: float
) -> Counter[tuple[int, int]]:
    """Counts by true and predicted class, where the number after the last class is "nothing".

    The hits are those of `matches`. A false alarm that lies on a missed object of another class is
    counted with it, so each row adds up to the class's objects, and each column to its detections.
    """
    nothing, table = len(split.classes), Counter[tuple[int, int]]()
    end = matches.above(threshold)
    order = np.argsort(matches.pictures[:end], kind="stable")
    starts = np.searchsorted(matches.pictures[order], np.arange(1, len(found)))
    for sample, rows, own in zip(split.samples, found, np.split(order, starts), strict=True):
        hits = matches.hits[own]
        table.update((label, label) for label in matches.classes[own[hits]].tolist())
        missed = np.delete(sample.objects[counted(sample.objects)], matches.targets[own[hits]])
        alarms = rows[matches.rows[own[~hits]]]
        iou = overlaps(alarms[:, :4], missed["box"]) * (alarms[:, 5:] != missed["class_id"])
        free = np.ones(len(missed), bool)
        for label, close in zip(alarms[:, 5].astype(int).tolist(), iou, strict=True):
            true = nothing
            if (close * free).max(initial=0) >= MATCH_IOU:
                nearest = (close * free).argmax()
                true, free[nearest] = int(missed["class_id"][nearest]), False
            table[true, label] += 1
        table.update((label, nothing) for label in missed["class_id"][free].tolist())
    return table
