"""KITTI: a text file per picture. A row is a name and 14 numbers; the 4th to 7th are the box."""

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.rows import is_number, read_rows
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Labels, Mark, entry_of_file, numbers
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError

_FIELDS = (15, 16)  # a score may follow


def recognises(peek: Peek) -> bool:
    row = peek.first_row
    return len(row) in _FIELDS and not is_number(row[0]) and all(map(is_number, row[1:]))


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        marks = []
        for where, row in read_rows(path):
            if len(row) not in _FIELDS:
                raise UserError(f"{where}: expected KITTI's name and 14 numbers.")
            x1, y1, x2, y2 = numbers(row[4:8], where)
            if row[0] == "DontCare":
                labels.problems.append(
                    Problem("ignored region", path, "DontCare is no class; skipped")
                )
            else:
                marks.append(Mark(row[0], (x1, y1, x2, y2)))
        labels.entries.append(entry_of_file(path, listing, marks))
    return labels
