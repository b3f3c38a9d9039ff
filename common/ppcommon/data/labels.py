"""Labels as their files state them, before any picture is opened."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ppcommon.arrays import Size
from ppcommon.data.dataset import Problem
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.text import read_lines

_SPLIT_WORD = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation|set)?(?![a-z])")


class Mark(msgspec.Struct, gc=False):
    """One labelled object. Its corners may be in any order."""

    label: str
    box: tuple[float, float, float, float]
    crowd: bool = False
    difficult: bool = False
    area: float | None = None


class Entry(msgspec.Struct, gc=False):
    """One picture's labels."""

    source: Path  # the label file
    name: str  # of the picture, as far as the labels tell
    picture: str | None  # None if it was not found
    split: str | None
    marks: list[Mark]
    stated_size: Size | None = None
    relative: bool = False  # boxes are fractions of the picture
    image_id: int | str | None = None


@dataclass
class Labels:
    entries: list[Entry] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # where the format declares them, in order
    category_ids: dict[str | None, dict[str, int]] = field(default_factory=dict)  # by split
    problems: list[Problem] = field(default_factory=list)

    left_out: list[Entry] = field(default_factory=list)

    def add_to_splits(self, entry: Entry, splits: Sequence[str | None]) -> None:
        self.entries += [msgspec.structs.replace(entry, split=split) for split in splits]
        if not splits:
            self.left_out.append(entry)
            self.problems.append(
                Problem("in no split", str(entry.source), "no list names it; left out")
            )

    def skip_shape(self, source: Path, label: str, shape: str) -> None:
        detail = f"'{label}' is a {shape}, not a box or polygon; skipped"
        self.problems.append(Problem("skipped shape", str(source), detail))


def split_named(parts: Iterable[str]) -> str | None:
    """The split that the deepest telling part of a path names."""
    words = [word for part in parts for word in _SPLIT_WORD.findall(part.lower())]
    return words[-1] if words else None


def number(text: str | None, where: str) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{where}: expected a number, found '{text or ''}'.")
    return value


def enclosing(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float, float]:
    return min(xs), min(ys), max(xs), max(ys)


def stated_size(height: float | None, width: float | None) -> Size | None:
    return (round(height), round(width)) if height and width else None


def class_names(given: PathLike | Sequence[str]) -> list[str]:
    """Names from a list, or from a file with one on each line."""
    names = (
        read_lines(Path(given))
        if isinstance(given, str | os.PathLike)
        else [n.strip() for n in given]
    )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{given}: the class '{repeated[0]}' is listed twice.")
    return names
