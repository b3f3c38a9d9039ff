"""A table with a box in each row: TensorFlow's and makesense's in pixels, Open Images' in fractions."""

import csv
import re

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.tables import find_header, read_table
from ppcommon.data.labels import Entry, Labels, Mark, number, numbers, stated_size
from ppcommon.data.listing import Listing
from ppcommon.data.naming import split_named, stem_of
from ppcommon.errors import UserError
from ppcommon.text import read_lines

# What each column may be called, likeliest first.
_NEEDED = {
    "picture": (
        *("filename", "file", "imagename", "imagefile", "imagepath", "filepath", "path"),
        *("image", "img", "imageid", "frame", "name"),
    ),
    "class": ("class", "classname", "label", "labelname", "category", "name", "classid"),
    "x1": ("xmin", "x1", "left", "bboxx"),
    "y1": ("ymin", "y1", "top", "bboxy"),
    "x2": ("xmax", "x2", "right", "bboxwidth"),
    "y2": ("ymax", "y2", "bottom", "bboxheight"),
}
_OPTIONAL = {
    "height": ("height", "imageheight"),
    "width": ("width", "imagewidth"),
    "split": ("split", "set", "subset"),
    "crowd": ("isgroupof", "iscrowd"),
    "difficult": ("difficult",),
}
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")
_FRACTION = 1.01  # the most that one may be, with rounding


def _positions(columns: list[str]) -> dict[str, int]:
    return {
        role: columns.index(found[0])
        for role, names in (_NEEDED | _OPTIONAL).items()
        if (found := [name for name in names if name in columns])
    }


def _is_ours(columns: list[str]) -> bool:
    at = _positions(columns)
    return at.keys() >= _NEEDED.keys() and at["picture"] != at["class"]


def recognises(peek: Peek) -> bool:
    return find_header(peek.start, _is_ours) is not None


def read(files: list[str], listing: Listing) -> Labels:
    labels, names = Labels(), _class_descriptions(listing)
    for path in files:
        labels.entries += _read_file(path, listing.split_of(path, by_name=True), names, labels)
    return labels


def _class_descriptions(listing: Listing) -> dict[str, str]:
    """Open Images labels with codes such as /m/01yrx, and names them in a file of its own."""
    names: dict[str, str] = {}
    for path in listing.with_suffix(".csv"):
        if re.search("class.?descriptions|^classes$", stem_of(path), re.IGNORECASE):
            lines = read_lines(path)
            rows = csv.reader(lines, delimiter=";" if ";" in "".join(lines[:1]) else ",")
            if found := {row[0]: row[1].strip() for row in rows if row[1:] and row[0][:1] == "/"}:
                names |= found
                listing.used.add(path)
    return names


def _read_file(path: str, split: str | None, names: dict[str, str], labels: Labels) -> list[Entry]:
    header, rows = read_table(path, _is_ours)
    at = _positions(header.columns)
    corners = [at[corner] for corner in ("x1", "y1", "x2", "y2")]
    entries: dict[tuple[str, str], Entry] = {}
    for where, cells in rows:
        name, label, box = cells[at["picture"]], cells[at["class"]], [cells[i] for i in corners]
        if not name:
            raise UserError(f"{where}: no picture is named.")
        subset = cells[at["split"]] if "split" in at else ""
        if (entry := entries.get((name, subset))) is None:
            sides = [cells[at[side]] if side in at else "" for side in ("height", "width")]
            size = stated_size(*(number(side or "0", where) for side in sides))
            entry = Entry(path, name, (subset and split_named([subset])) or split, [], size)
            entries[name, subset] = entry
        if not any(box):  # a picture with no objects, perhaps called "No finding"
            if label:
                labels.skip_shape(path, label, "tag")
            continue
        if not label:
            raise UserError(f"{where}: no class.")
        if header.separator == "," and "," in "".join(box):
            for cell in filter(_THOUSANDS_OR_DECIMAL.fullmatch, box):
                raise UserError(
                    f"{where}: is '{cell}' thousands or a decimal? Write it without a comma."
                )
        x1, y1, x2, y2 = numbers(box, where)
        x2 += x1 if header.columns[at["x2"]] == "bboxwidth" else 0
        y2 += y1 if header.columns[at["y2"]] == "bboxheight" else 0
        crowd, difficult = (
            flag in at and cells[at[flag]].lower() in ("1", "1.0", "1,0", "true")
            for flag in ("crowd", "difficult")
        )
        entry.marks.append(Mark(names.get(label, label), (x1, y1, x2, y2), crowd, difficult))
    if all(max(mark.box) <= _FRACTION for entry in entries.values() for mark in entry.marks):
        for entry in entries.values():
            entry.relative = True
    elif "imageid" in header.columns and "labelname" in header.columns:
        _refuse_mixed_units(path, list(entries.values()))
    return list(entries.values())


def _refuse_mixed_units(path: str, entries: list[Entry]) -> None:
    sizes = [(max(mark.box), entry.name) for entry in entries for mark in entry.marks]
    if min(sizes)[0] <= _FRACTION:
        raise UserError(
            f"{path}: the boxes are fractions, but one of '{max(sizes)[1]}' reaches {max(sizes)[0]:g}."
        )
