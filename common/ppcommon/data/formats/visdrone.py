"""VisDrone: a text file per picture, of left, top, width, height, score, class and two flags."""

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.rows import read_rows
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Labels, Mark, entry_of_file
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError

# Numbered from 1. Class 0 is a region to ignore, and 11 is "others", which is not scored.
_CLASSES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)


def is_row(row: list[str]) -> bool:
    if len(row) != 8 or not all(len(f) < 9 and f.removeprefix("-").isdecimal() for f in row):
        return False
    score, kind, truncation, occlusion = map(int, row[4:])
    return score in (0, 1) and 0 <= kind <= 11 and 0 <= truncation <= 2 and 0 <= occlusion <= 2


def recognises(peek: Peek) -> bool:
    return is_row(peek.first_row)


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        marks = []
        for where, row in read_rows(path):
            if not is_row(row):
                raise UserError(f"{where}: expected VisDrone's eight whole numbers.")
            x, y, width, height, score, kind = map(int, row[:6])
            if score and 1 <= kind <= len(_CLASSES):
                marks.append(Mark(_CLASSES[kind - 1], (x, y, x + width, y + height)))
            else:
                labels.problems.append(Problem("ignored region", path, "it has no class; skipped"))
        labels.entries.append(entry_of_file(path, listing, marks))
    used = {mark.label for entry in labels.entries for mark in entry.marks}
    labels.classes = [name for name in _CLASSES if name in used]
    return labels
