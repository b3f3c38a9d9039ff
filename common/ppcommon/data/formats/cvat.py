"""CVAT's XML for images: one file for the whole task."""

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.xml import Element, read_xml
from ppcommon.data.labels import (
    Box,
    Entry,
    Labels,
    Mark,
    around,
    around_ellipse,
    enclosing,
    number,
    stated_size,
)
from ppcommon.data.listing import Listing
from ppcommon.data.naming import split_named
from ppcommon.errors import UserError


def recognises(peek: Peek) -> bool:
    has_frames = peek.mentions("<image ") or peek.mentions("<track") or peek.mentions("<meta")
    return peek.mentions("<annotations") and has_frames


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        root = read_xml(path)
        if root.find("track") is not None:
            raise UserError(f"{path} holds video tracks. Export the task as 'CVAT for images'.")
        labels.classes += [
            (name.text or "").strip() for name in root.iterfind("meta//labels/label/name")
        ]
        images = root.findall("image")
        several = len({image.get("subset") for image in images}) > 1
        labels.entries += [_read_image(image, path, listing, labels, several) for image in images]
    return labels


def _read_image(
    image: Element, path: str, listing: Listing, labels: Labels, several_subsets: bool
) -> Entry:
    name, subset, marks = image.get("name", ""), image.get("subset", ""), []
    for shape in image:
        where, label = f"{path}, line {shape.sourceline}", shape.get("label", "").strip()
        if shape.tag not in _SHAPES:
            labels.skip_shape(path, label, str(shape.tag))
        elif not label:
            raise UserError(f"{where}: no label.")
        else:
            marks.append(Mark(label, _SHAPES[shape.tag](shape, where)))
    size = stated_size(
        *(number(image.get(side, "0"), f"{path}, {name}") for side in ("height", "width"))
    )
    split = split_named([subset]) or listing.split_of(path, by_name=True)
    # CVAT saves each subset's pictures in a folder of its name.
    stated = f"{subset}/{name}" if subset and (several_subsets or subset != "default") else name
    return Entry(path, stated, split, marks, size)


def _box(shape: Element, where: str) -> Box:
    x1, y1, x2, y2 = (number(shape.get(corner), where) for corner in ("xtl", "ytl", "xbr", "ybr"))
    degrees = number(shape.get("rotation", "0"), where)
    return around((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, degrees)


def _ellipse(shape: Element, where: str) -> Box:
    x, y, rx, ry = (number(shape.get(key), where) for key in ("cx", "cy", "rx", "ry"))
    return around_ellipse(x, y, rx, ry, number(shape.get("rotation", "0"), where))


def _polygon(shape: Element, where: str) -> Box:
    values = [number(text, where) for text in shape.get("points", "").replace(";", ",").split(",")]
    if len(values) % 2:
        raise UserError(f"{where}: a polygon's points are pairs of x and y.")
    return enclosing(values[::2], values[1::2])


_SHAPES = {"box": _box, "ellipse": _ellipse, "polygon": _polygon}
