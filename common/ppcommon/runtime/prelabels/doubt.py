"""Which pictures the model is least sure of."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppcommon.arrays import Array
from ppcommon.files import atomic
from ppcommon.text import printable

_NEAR = 0.2  # a score this far from the threshold leaves no doubt


class Doubt(NamedTuple):
    picture: Path  # from the output folder
    doubt: float
    boxes: int


def lowest_doubtful(threshold: float) -> float:
    return max(threshold - _NEAR, threshold / 2)


def doubt_of(scores: Array, threshold: float) -> float:
    """The close calls, kept or not. One on the threshold counts as 1."""
    return float(np.maximum(1 - np.abs(scores - threshold) / _NEAR, 0).sum())


def write_doubts(path: Path, doubts: list[Doubt]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(Doubt._fields)
        table.writerows(
            (printable(each.picture.as_posix()), f"{each.doubt:.2f}", each.boxes) for each in doubts
        )
