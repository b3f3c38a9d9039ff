"""LabelMe: one JSON file per picture."""

from pathlib import Path

import msgspec

from ppcommon.data.formats.sniff import mentions, with_damaged_neighbours
from ppcommon.data.labels import Entry, Labels, Mark, enclosing, stated_size
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import read_json

_OUTLINES = ("rectangle", "polygon", "oriented_rectangle", "rotation", None)


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # early versions had only polygons


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_height: float | None = None
    image_width: float | None = None


def find(listing: Listing) -> list[Path]:
    files = listing.offered(".json")
    return with_damaged_neighbours(
        [file for file in files if mentions(file, '"shapes"')], files, "}"
    )


def read(files: list[Path], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        content, marks = read_json(path, _File), []
        for index, shape in enumerate(content.shapes, 1):
            label = str(shape.label).strip()
            if shape.shape_type not in _OUTLINES or not shape.points:
                labels.skip_shape(path, label, str(shape.shape_type))
            elif not label:
                raise UserError(f"{path}, shape {index}: no label.")
            else:
                marks.append(Mark(label, enclosing(*zip(*shape.points, strict=True))))
        picture = listing.locate(path.stem, path) or listing.locate(content.image_path, path)
        size = stated_size(content.image_height, content.image_width)
        labels.entries.append(Entry(path, path.stem, picture, listing.split_of(path), marks, size))
    return labels
