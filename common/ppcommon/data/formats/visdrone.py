"""VisDrone: a text file per picture, of left, top, width, height, score, class and two flags."""

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.rows import is_number, read_rows
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Labels, Mark, entry_of_file, numbers
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError

# Numbered from 1. Class 0 is a region to ignore, and 11 is "others", which is not scored.
_CLASSES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)


def is_row(row: list[str]) -> bool:
    if len(row) != 8 or not all(map(is_number, row)):
        return False
    score, kind, truncation, occlusion = (float(field.replace(",", ".")) for field in row[4:])
    return score in (0, 1) and kind in range(12) and {truncation, occlusion} <= {0, 1, 2}


def recognises(peek: Peek) -> bool:
    return is_row(peek.first_row)


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        marks = []
        for where, row in read_rows(path):
            if not is_row(row):
                raise UserError(f"{where}: expected VisDrone's eight numbers.")
            x, y, width, height, score, kind = numbers(row[:6], where)
            if score and 1 <= kind <= len(_CLASSES):
                marks.append(Mark(_CLASSES[int(kind) - 1], (x, y, x + width, y + height)))
            else:
                labels.problems.append(Problem("ignored region", path, "it has no class; skipped"))
        labels.entries.append(entry_of_file(path, listing, marks))
    used = {mark.label for entry in labels.entries for mark in entry.marks}
    labels.classes = [name for name in _CLASSES if name in used]
    return labels
