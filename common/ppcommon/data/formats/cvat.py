"""CVAT's XML for images: one file for the whole task."""

import math
from pathlib import Path

from ppcommon.data.formats.sniff import mentions
from ppcommon.data.formats.xml import Element, read_xml
from ppcommon.data.labels import Entry, Labels, Mark, enclosing, number, split_named, stated_size
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError


def find(listing: Listing) -> list[Path]:
    return [file for file in listing.offered(".xml") if mentions(file, "<annotations")]


def read(files: list[Path], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        root = read_xml(path)
        if root.find("track") is not None:
            raise UserError(f"{path} holds video tracks. Export the task as 'CVAT for images'.")
        labels.classes += [
            (name.text or "").strip() for name in root.iterfind("meta//labels/label/name")
        ]
        labels.entries += [
            _read_image(image, path, listing, labels) for image in root.iterfind("image")
        ]
    return labels


def _read_image(image: Element, path: Path, listing: Listing, labels: Labels) -> Entry:
    name, subset, marks = image.get("name", ""), image.get("subset", ""), []
    for shape in image:
        where, label = f"{path}, line {shape.sourceline}", shape.get("label", "").strip()
        if shape.tag not in ("box", "polygon"):
            labels.skip_shape(path, label, str(shape.tag))
        elif not label:
            raise UserError(f"{where}: no label.")
        else:
            marks.append(
                Mark(label, _box(shape, where) if shape.tag == "box" else _polygon(shape, where))
            )
    size = stated_size(
        *(number(image.get(side, "0"), f"{path}, {name}") for side in ("height", "width"))
    )
    split = split_named([subset]) or listing.split_of(path, by_name=True)
    return Entry(path, name, listing.locate(f"{subset}/{name}", path), split, marks, size)


def _box(shape: Element, where: str) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = (number(shape.get(corner), where) for corner in ("xtl", "ytl", "xbr", "ybr"))
    angle = math.radians(number(shape.get("rotation", "0"), where))
    cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), abs(x2 - x1), abs(y2 - y1)
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    return x - across, y - down, x + across, y + down


def _polygon(shape: Element, where: str) -> tuple[float, float, float, float]:
    values = [number(text, where) for text in shape.get("points", "").replace(";", ",").split(",")]
    if len(values) % 2:
        raise UserError(f"{where}: a polygon's points are pairs of x and y.")
    return enclosing(values[::2], values[1::2])
