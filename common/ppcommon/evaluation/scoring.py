"""Everything that `eval` says about a model's detections on a split."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ppcommon.data.dataset import Split
from ppcommon.data.digests import Digests
from ppcommon.data.unseen import HELD_OUT, held_out
from ppcommon.errors import UserError
from ppcommon.evaluation.alarms import Alarms
from ppcommon.evaluation.coco_metrics import Judge, coco_metrics, xywh
from ppcommon.evaluation.detecting import Found, in_classes_of
from ppcommon.evaluation.matching import Matches, confusions, counted, match
from ppcommon.runtime.card import Card
from ppcommon.text import printable

_WORST = 12


def numbered(index: int) -> str:
    """What a picture is called where its name must not appear."""
    return f"picture {index + 1}"


@dataclass(frozen=True)
class Evaluation:
    """Figures are fractions. They are worked out when first asked for."""

    split: Split
    card: Card
    raw: list[Found]  # in the model's own classes
    judge: Judge = "own"
    trained_on: int = 0  # how many of the pictures the model is known to have trained on
    alarms: Alarms | None = None  # on the backgrounds, if any were given
    parts: Sequence[Split] = ()  # each data set's pictures, in the order that `split` has them

    def __repr__(self) -> str:
        figures = f"ap={self.ap:.4f}, ap50={self.ap50:.4f}" if self.labelled else "unlabelled"
        return f"Evaluation({figures}, pictures={len(self.raw)})"

    @cached_property
    def labelled(self) -> bool:
        return any(counted(sample.objects).any() for sample in self.split.samples)

    @property
    def ap(self) -> float:
        return self._coco[0]["AP"] or 0.0

    @property
    def ap50(self) -> float:
        return self._coco[0]["AP50"] or 0.0

    @cached_property
    def threshold(self) -> float:
        """The score threshold with the best F1."""
        return self.matches.best_threshold() or self.card.threshold

    @cached_property
    def found(self) -> list[Found]:
        if not self.labelled:
            raise UserError(
                "These pictures have no labels, so there are detections but no figures."
            )
        return in_classes_of(self.split, self.card.classes, self.raw)

    @cached_property
    def matches(self) -> Matches:
        return match(self.split, self.found)

    @cached_property
    def _coco(self) -> tuple[dict[str, float | None], list[dict[str, float | None]]]:
        return coco_metrics(self.split, self.found, self.card.nms.max_detections, self.judge)

    def per_class(self) -> list[dict[str, Any]]:
        """Precision, recall and F1 are at the best threshold."""
        columns = (
            self.split.classes,
            self._coco[1],
            self.matches.objects,
            *self.matches.counts(self.threshold),
        )
        return [
            {
                "name": name,
                "objects": int(objects),
                **figures,
                "precision": float(hits / made) if made else None,
                "recall": float(hits / objects) if objects else None,
                "F1": float(2 * hits / (made + objects)) if objects else None,
            }
            for name, figures, objects, made, hits in zip(*columns, strict=True)
        ]

    def per_set(self) -> list[dict[str, Any]]:
        """Each data set's own figures, over the classes that it has objects of."""
        rows, start, cap = [], 0, self.card.nms.max_detections
        for part in self.parts:
            found, start = self.found[start : start + len(part.samples)], start + len(part.samples)
            figures: dict[str, float | None] = {}
            if len(found) == len(self.found):
                figures = self._coco[0]
            elif found:
                figures = coco_metrics(part, found, cap, self.judge)[0]
            about = {"split": part.name, "pictures": len(found)}
            rows.append(about | {key: figures.get(key) for key in ("AP", "AP50")})
        return rows

    def confusion(self) -> list[dict[str, Any]]:
        """The matrix's filled cells at the best threshold. None is a miss, or a false alarm."""
        names = [*self.split.classes, None]
        table = confusions(self.split, self.found, self.matches, self.threshold)
        return [
            {"true": names[true], "predicted": names[predicted], "count": count}
            for (true, predicted), count in sorted(table.items())
        ]

    def worst(self) -> list[dict[str, Any]]:
        """The pictures with the most misses and false alarms at the best threshold."""
        samples, kept = self.split.samples, self.matches.scores > self.threshold
        made, hits = (
            np.bincount(self.matches.pictures[kept], w, len(samples))
            for w in (None, self.matches.hits[kept])
        )
        missed = np.array([counted(sample.objects).sum() for sample in samples]) - hits
        errors = missed + made - hits
        return [
            {
                "index": int(i),
                "source": self._name_of(i),
                "missed": int(missed[i]),
                "false": int(made[i] - hits[i]),
            }
            for i in np.argsort(-errors, kind="stable")[:_WORST]
            if errors[i]
        ]

    def _name_of(self, index: int) -> str:
        """For files that are handed on: the shortest end of its path that tells it from the others.

        A picture that training set aside gets only its number.
        """
        sample = self.split.samples[index]
        if self.split.name == HELD_OUT or held_out([sample], self.card.origin, Digests()):
            return numbered(index)
        parts = Path(sample.path).parts
        namesakes = [
            Path(other.path).parts
            for other in self.split.samples
            if other.path.endswith(parts[-1]) and other.path != sample.path
        ]
        length = 1
        while length < len(parts) - 1 and any(p[-length:] == parts[-length:] for p in namesakes):
            length += 1
        return printable("/".join(parts[-length:]))

    def precision_curves(self) -> dict[str, list[float]]:
        """For each class with objects, precision at recall 0, 0.01, …, 1."""
        curves = {}
        for index in np.flatnonzero(self.matches.objects).tolist():
            recall, precision = self.matches.curve(index)
            at = np.searchsorted(recall, np.linspace(0, 1, 101) - 1e-9)
            curves[self.split.classes[index]] = np.append(precision, 0)[at].round(4).tolist()
        return curves

    @cached_property
    def figures(self) -> dict[str, Any]:
        """All of it, as `eval --json` writes it."""
        cap = self.card.nms.max_detections
        about = {
            "model": self.card.model,
            "split": self.split.name,
            "pictures": len(self.raw),
            "trained_on": self.trained_on,
            "max_detections": cap,
            "judge": self.judge,
            "size": list(self.card.size),
            "tile": self.card.tile,
            "backgrounds": self.alarms and asdict(self.alarms),
        }
        if not self.labelled:
            return about
        thresholds, f1 = self.matches.mean_f1()
        return {
            **self._coco[0],
            "VOC_AP50": self.matches.voc_ap50(),
            "threshold": self.threshold,
            **about,
            "classes": self.per_class(),
            "sets": self.per_set(),
            "confusion": self.confusion(),
            "worst": self.worst(),
            "precision_by_recall": self.precision_curves(),
            "F1_by_threshold": np.column_stack([thresholds, f1.round(4)]).tolist(),
        }

    def coco_results(self) -> list[dict[str, Any]]:
        """A COCO results list, in the data set's own ids, or else the model's."""
        names = self.split.classes or self.card.classes
        ids = self.split.category_ids or dict(
            zip(self.card.classes, self.card.category_ids, strict=False)
        )
        if not self.split.category_ids and not ids.keys() >= set(names):
            ids = {name: number for number, name in enumerate(names, 1)}
        return [
            {"image_id": sample.image_id, "category_id": ids[name], "bbox": box, "score": score}
            for sample, rows in zip(self.split.samples, self.raw, strict=True)
            for box, (score, label) in zip(
                xywh(rows[:, :4]).tolist(), rows[:, 4:].tolist(), strict=True
            )
            if (name := self.card.classes[int(label)]) in ids
        ]
