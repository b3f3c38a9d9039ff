"""YOLO: a text file per picture, in the layouts of Ultralytics, Roboflow and Darknet."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import islice

from ppcommon.data.formats import visdrone
from ppcommon.data.formats.rows import is_number, read_rows
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.yolo_layout import Layout, Names
from ppcommon.data.formats.yolo_pose import are_keypoints
from ppcommon.data.labels import Entry, Labels, Mark, enclosing, entry_of_file, numbers
from ppcommon.data.listing import Listing, folder_of
from ppcommon.errors import UserError

_OVERHANG = 1.5  # a coordinate beyond this cannot be a fraction of the picture
_MOST_ROWS = 500  # that are looked at to tell keypoints from polygons


def recognises(peek: Peek) -> bool:
    row = peek.first_row
    return len(row) >= 5 and all(map(is_number, row[:5])) and not visdrone.is_row(row)


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels(entries=[entry_of_file(path, listing, []) for path in files])
    layout = Layout(listing, labels)
    named = [(entry, layout.names_for(entry)) for entry in labels.entries]
    files_of = defaultdict(list)
    for entry, names in named:
        files_of[names and names.file].append(entry.source)
    is_pose = cache(lambda names_file: _has_keypoints(files_of[names_file]))
    for entry, names in named:
        entry.relative = True
        if names:
            entry.marks = _read_file(entry.source, names, partial(is_pose, names.file))
    labels.classes = layout.classes()
    # In this format, a picture without a label file is background.
    labelled = {entry.picture for entry in labels.entries if entry.picture}
    folders = set(map(folder_of, labelled))
    declared = layout.pictures_of_labelled_splits(labelled)
    labels.assumed = [
        Entry(picture, picture, listing.split_of(picture), [], picture=picture)
        for picture in listing.pictures
        if picture not in labelled and (folder_of(picture) in folders or picture in declared)
    ]
    return labels


def _has_keypoints(files: list[str]) -> bool:
    """For labels with some rows that are longer than a box's."""
    rows = (row for path in files for row in read_rows(path) if len(row[1]) > 6)
    first = list(islice(rows, _MOST_ROWS))
    return are_keypoints([numbers(fields[1:], where) for where, fields in first], first[0][0])


def _read_file(path: str, names: Names, is_pose: Callable[[], bool]) -> list[Mark]:
    marks, classes = [], names.classes
    for where, fields in read_rows(path):
        index, *values = numbers(fields, where)
        undeclared = names.keypoints is None and len(values) > 5 and is_pose()
        if len(values) == 5 or names.keypoints or undeclared:  # a confidence, or keypoints, follow
            values = values[:4]
        if len(values) < 4 or len(values) % 2:
            raise UserError(
                f"{where}: expected a class and then x, y, width and height, or a polygon."
            )
        if max(values) > _OVERHANG or min(values) < -_OVERHANG:
            raise UserError(
                f"{where}: these look like pixels. YOLO's are fractions of the picture, from 0 to 1."
            )
        if index % 1 or not 0 <= index < len(classes):
            raise UserError(
                f"{where}: class {index:g}, but the names in {names.file} run from 0 to {len(classes) - 1}."
            )
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        marks.append(Mark(classes[int(index)], enclosing(values[::2], values[1::2])))
    return marks
