"""LabelMe: one JSON file per picture."""

import math

import msgspec

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Labels, Mark, around_ellipse, enclosing, entry_of_file, stated_size
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import read_json

_OUTLINES = ("rectangle", "polygon", "oriented_rectangle", "rotation", "circle", "mask", None)


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # early versions had only polygons


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: msgspec.Raw = msgspec.Raw(b"null")
    image_height: float | None = None
    image_width: float | None = None


def recognises(peek: Peek) -> bool:
    if peek.start.lstrip().startswith("["):  # CVAT's backups have `shapes` too
        return False
    return peek.mentions('"shapes"') and (peek.mentions('"points"') or peek.mentions('"image'))


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        content, marks = read_json(path, _File), []
        for index, shape in enumerate(content.shapes, 1):
            label = str(shape.label).strip()
            if shape.shape_type not in _OUTLINES or not shape.points:
                labels.skip_shape(path, label, str(shape.shape_type))
            elif not label:
                raise UserError(f"{path}, shape {index}: no label.")
            elif shape.shape_type == "circle":  # its centre, and a point on it
                radius = math.dist(shape.points[0], shape.points[-1])
                marks.append(Mark(label, around_ellipse(*shape.points[0], radius, radius)))
            else:
                marks.append(Mark(label, enclosing(*zip(*shape.points, strict=True))))
        entry = entry_of_file(path, listing, marks)
        entry.stated_size = stated_size(content.image_height, content.image_width)
        entry.other_name, entry.embedded = content.image_path or "", len(content.image_data) > 4
        labels.entries.append(entry)
    return labels
