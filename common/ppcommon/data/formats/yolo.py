"""YOLO: a text file per picture, in the layouts of Ultralytics, Roboflow and Darknet."""

import re
from pathlib import Path
from typing import Any

from ppcommon.data.formats import yolo_layout
from ppcommon.data.labels import Entry, Labels, Mark, enclosing, number
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import read_text

_NUMBERS = re.compile(rb"\d[\d.eE+-]*([ \t,;]+[\d.eE+-]+){4}")
_OVERHANG = 1.5  # a coordinate beyond this cannot be a fraction of the picture


def find(listing: Listing) -> list[Path]:
    listing = yolo_layout.rooted(listing)
    if listing.given.is_file() and listing.given.suffix.lower() not in yolo_layout.DESCRIPTIONS:
        return []
    files = [file for file in listing.beside(".txt") if not yolo_layout.describes(file)]
    folders = set()
    for file in files:
        if file.parent not in folders and _starts_with_numbers(file):
            folders.add(file.parent)
    # Other text may lie among the labels; it has neither numbers nor a picture.
    return [
        file
        for file in files
        if file.parent in folders
        and (listing.locate(file.stem, file) or _starts_with_numbers(file))
    ]


def _starts_with_numbers(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(400).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return bool(_NUMBERS.match(start))


def read(files: list[Path], listing: Listing) -> Labels:
    listing = yolo_layout.rooted(listing)
    description = yolo_layout.description(listing)
    labels = Labels(classes=yolo_layout.names(listing, description))
    declared = yolo_layout.declared_splits(listing, description)
    entries = []
    for path in files:
        marks = _read_file(path, labels.classes, description)
        picture = listing.locate(path.stem, path)
        entries.append(
            Entry(path, path.stem, picture, listing.split_of(path), marks, relative=True)
        )
    # In this format, a picture without a label file is background.
    labelled = {entry.picture for entry in entries if entry.picture}
    folders = {Path(picture).parent for picture in labelled}
    for picture in listing.pictures:
        if picture not in labelled and Path(picture).parent in folders:
            path = Path(picture)
            entries.append(Entry(path, path.name, picture, listing.split_of(path), []))
    for entry in entries:
        splits = declared.get(entry.picture, []) if declared and entry.picture else [entry.split]
        labels.add_to_splits(entry, splits)
    return labels


def _read_file(path: Path, classes: list[str], description: dict[str, Any]) -> list[Mark]:
    marks = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        where = f"{path}, line {line_number}"
        index, *values = (number(field, where) for field in line.split())
        if index % 1 or not 0 <= index < len(classes):
            raise UserError(
                f"{where}: class {index:g}, but the names run from 0 to {len(classes) - 1}."
            )
        if len(values) == 5 or "kpt_shape" in description:  # a confidence, or keypoints, follow
            values = values[:4]
        if len(values) < 4 or len(values) % 2:
            raise UserError(
                f"{where}: expected a class and then x, y, width and height, or a polygon."
            )
        if max(map(abs, values)) > _OVERHANG:
            raise UserError(
                f"{where}: these look like pixels. YOLO's are fractions of the picture, from 0 to 1."
            )
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        marks.append(Mark(classes[int(index)], enclosing(values[::2], values[1::2])))
    return marks
