"""Labels as their files state them, before any picture is opened."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from ppcommon.arrays import Size
from ppcommon.data.dataset import Problem
from ppcommon.data.listing import Listing
from ppcommon.data.naming import stem_of
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.text import read_lines

Box = tuple[float, float, float, float]

_NUMBERED = re.compile(r"""(\d{1,9})(?:\s*[,;=]\s*|:(?!\d)\s*|[.)]?\s+)(['"]?)(\S.*)\2""")


class Mark(msgspec.Struct, gc=False):
    """One labelled object. Its corners may be in any order."""

    label: str
    box: Box
    crowd: bool = False
    difficult: bool = False
    area: float | None = None


class Entry(msgspec.Struct, gc=False):
    """One picture's labels."""

    source: str  # the label file
    name: str  # of the picture, as far as the labels tell
    split: str | None
    marks: list[Mark]
    stated_size: Size | None = None
    relative: bool = False  # boxes are fractions of the picture
    image_id: int | str | None = None
    by_stem: bool = False  # `name` is the label file's own stem
    other_name: str = ""  # what such a file calls its picture, which may be stale
    embedded: bool = False  # the label file holds a copy of the picture
    picture: str | None = None
    aside: bool = False  # the picture was found in a place other than the labels'
    not_found: str = ""  # why there is no picture, once it has been looked for


def entry_of_file(path: str, listing: Listing, marks: list[Mark]) -> Entry:
    """For formats with one file for each picture."""
    return Entry(path, stem_of(path), listing.split_of(path), marks, by_stem=True)


@dataclass
class Labels:
    """All that one format has to say."""

    entries: list[Entry] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # where the format declares them, in order
    category_ids: dict[str | None, dict[str, int]] = field(default_factory=dict)  # by split
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[Problem] = field(default_factory=list)
    left_out: list[Entry] = field(default_factory=list)  # and reported
    # Pictures without labels that are background, unless another format has labels for them.
    assumed: list[Entry] = field(default_factory=list)
    # By the folder that they cover: the splits of each picture that the owner listed.
    listed: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    lists_read: set[str] = field(default_factory=set)  # the files that `listed` came from

    def compose_accents(self) -> None:
        """macOS may store é as two characters, which must not make a class of its own."""
        self.classes = list(map(composed, self.classes))
        for split, ids in self.category_ids.items():
            self.category_ids[split] = {composed(name): id_ for name, id_ in ids.items()}
        for entry in self.entries:
            for mark in entry.marks:
                mark.label = composed(mark.label)

    def skip_shape(self, source: str, label: str, shape: str) -> None:
        detail = f"'{label}' is a {shape}, not a box or polygon; skipped"
        self.problems.append(Problem("skipped shape", source, detail))

    def leave_out(self, entry: Entry, kind: str, why: str) -> None:
        self.left_out.append(entry)
        self.problems.append(Problem(kind, entry.source, f"{entry.name}: {why}; left out"))


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def number(text: str | None, where: str) -> float:
    """A comma is taken for a decimal point."""
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{where}: expected a number, found '{text or ''}'.")
    return value


def numbers(texts: Sequence[str], where: str) -> list[float]:
    try:
        values = list(map(float, texts))
        if math.isfinite(sum(values)):
            return values
    except ValueError:
        pass
    return [number(text, where) for text in texts]


def enclosing(xs: Sequence[float], ys: Sequence[float]) -> Box:
    return min(xs), min(ys), max(xs), max(ys)


def around(x: float, y: float, width: float, height: float, degrees: float = 0) -> Box:
    """The box that encloses a rectangle with this centre, turned about it."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = abs(width), abs(height)
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - across, y - down, x + across, y + down


def around_ellipse(x: float, y: float, rx: float, ry: float, degrees: float = 0) -> Box:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return around(x, y, 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos))


def stated_size(height: float | None, width: float | None) -> Size | None:
    if height and width and 1 <= height < math.inf and 1 <= width < math.inf:
        return round(height), round(width)
    return None


def class_names(given: PathLike | Sequence[str]) -> list[str]:
    """Names from a list, or from a file with one on each line."""
    if isinstance(given, str | os.PathLike):
        return distinct(without_numbers(read_lines(given), str(given)), str(given))
    return distinct(given, str(given))


def without_numbers(lines: list[str], source: str) -> list[str]:
    """The names in lines such as `0 cat`, in their numbers' order. `5 euro` and `10 euro` are names."""
    found = list(filter(None, (_NUMBERED.fullmatch(line.strip()) for line in lines)))
    names = {int(match[1]): match[3] for match in found}
    if not lines or len(set(names.values())) < len(lines):
        return lines
    first = min(names)
    if max(names) - first + 1 == len(names) and first <= min(1, len(names) - 1):
        return [names[number] for number in sorted(names)]
    if first == 0:
        missing = next(number for number in range(len(names) + 1) if number not in names)
        raise UserError(f"{source}: the classes are numbered from 0, but none has {missing}.")
    return lines


def distinct(names: Sequence[str], source: str) -> list[str]:
    names = [name.strip() for name in names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{source}: the class '{repeated[0]}' is listed twice.")
    return names
