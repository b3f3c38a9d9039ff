"""What became of each box of one picture, and where its caption can go."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from ppcommon.evaluation.matching import counted
from ppcommon.evaluation.scoring import Evaluation

Box = tuple[float, float, float, float]
Kind = Literal["missed", "false", "hit", "ignored"]

LINE, _LETTER, _PADDING = 16, 7.2, 6  # pixels, for monospace text of 12
_LONGEST_NAME = 24


@dataclass(frozen=True)
class Mark:
    kind: Kind
    name: str
    box: Box
    score: float | None = None
    place: Box | None = None  # its caption's, if there is room for one

    @property
    def caption(self) -> str:
        name = self.name if len(self.name) <= _LONGEST_NAME else f"{self.name[:_LONGEST_NAME]}…"
        return f"{self.kind} {name}" + ("" if self.score is None else f" {self.score:.2f}")


def marks_of(evaluation: Evaluation, index: int, scale: float) -> list[Mark]:
    """At the best threshold, by the matching that the figures come from. The errors come first."""
    matches, names = evaluation.matches, evaluation.split.classes
    objects, rows = evaluation.split.samples[index].objects, evaluation.found[index]
    own = np.flatnonzero(matches.pictures[: matches.above(evaluation.threshold)] == index)
    hits, alarms = own[matches.hits[own]], own[~matches.hits[own]]

    def labelled(kind: Kind, chosen: np.ndarray) -> list[Mark]:
        return [
            Mark(kind, names[o["class_id"]], tuple((o["box"] * scale).tolist())) for o in chosen
        ]

    def detected(kind: Kind, chosen: np.ndarray) -> list[Mark]:
        return [
            Mark(kind, names[int(row[5])], tuple((row[:4] * scale).tolist()), float(row[4]))
            for row in rows[matches.rows[chosen]]
        ]

    return [
        *labelled("missed", np.delete(objects[counted(objects)], matches.targets[hits])),
        *detected("false", alarms),
        *detected("hit", hits),
        *labelled("ignored", objects[~counted(objects)]),
    ]


def with_captions(marks: list[Mark], height: int, width: int) -> list[Mark]:
    """In turn, each takes a free place at a corner of its box, if it can one that hides no error."""
    taken, errors = np.zeros((2, height, width), bool)
    for mark in marks:
        x1, y1, x2, y2 = map(round, mark.box)
        if mark.kind in ("missed", "false") and min(x2 - x1, y2 - y1) < 3 * LINE:
            errors[max(y1, 0) : y2 + 1, max(x1, 0) : x2 + 1] = True
    placed = []
    for mark in marks:
        length = min(_length_of(mark.caption), width)
        x1, y1, x2, y2 = map(round, mark.box)
        places = [
            (max(0, min(x, width - length)), max(0, min(y, height - LINE)))
            for y, x in product((y1 - LINE, y2, y1, y2 - LINE), (x1, x2 - length))
        ]
        areas = {(x, y): np.s_[y : y + LINE, x : x + length] for x, y in places}
        hidden = {at: errors[area].sum() for at, area in areas.items() if not taken[area].any()}
        if hidden:
            left, top = best = min(hidden, key=hidden.__getitem__)
            if not hidden[best] or mark.kind in ("missed", "false"):
                taken[areas[best]] = True
                mark = replace(mark, place=(left, top, left + length, top + LINE))
        placed.append(mark)
    return placed


def _length_of(text: str) -> int:
    """The page holds the text to this length, whatever its font."""
    letters = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
    return round(letters * _LETTER + _PADDING)
