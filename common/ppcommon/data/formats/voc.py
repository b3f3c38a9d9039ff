"""Pascal VOC: one XML file per picture."""

import math

from ppcommon.data.formats.rows import is_number
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.xml import Element, read_xml
from ppcommon.data.labels import (
    Box,
    Entry,
    Labels,
    Mark,
    around,
    enclosing,
    entry_of_file,
    number,
    stated_size,
)
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_TURNED = ("cx", "cy", "w", "h", "angle")


def recognises(peek: Peek) -> bool:
    return peek.mentions("<annotation") and (
        peek.mentions("<bndbox") or not peek.mentions("<annotations")
    )


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    labels.entries = [_read_file(path, listing, labels) for path in files]
    return labels


def _read_file(path: str, listing: Listing, labels: Labels) -> Entry:
    root = read_xml(path)
    marks = []
    for index, element in enumerate(root.iter("object"), 1):
        if (element.findtext("deleted") or "").strip() == "1":  # MIT's LabelMe keeps these
            continue
        where = f"{path}, object {index}"
        label = (element.findtext("name") or "").strip()
        if not label:
            raise UserError(f"{where}: no <name>.")
        if boxes := _boxes(element, where):
            flag = (element.findtext("difficult") or "").strip().lower()
            marks += [Mark(label, box, difficult=flag in ("1", "1.0", "true")) for box in boxes]
        else:
            labels.skip_shape(path, label, "shape without a <bndbox>")
    for box in root.iter("bndbox"):
        if next(box.iterancestors("object"), None) is None:
            raise UserError(f"{path}, line {box.sourceline}: a <bndbox> outside any <object>.")
    sides = [(root.findtext(f"size/{side}") or "").strip() for side in ("height", "width")]
    # <filename> goes stale when files are renamed, so the XML's own name comes first.
    entry = entry_of_file(path, listing, marks)
    entry.stated_size = stated_size(
        *(number(side, path) if is_number(side) else 0 for side in sides)
    )
    entry.other_name = (root.findtext("filename") or "").strip()
    return entry


def _boxes(element: Element, where: str) -> list[Box]:
    def values(box: Element, tags: tuple[str, ...]) -> list[float]:
        return [number(box.findtext(tag), f"{where}, <{tag}>") for tag in tags]

    if corners := [values(box, _CORNERS) for box in element.iterfind("bndbox")]:
        return [(x1, y1, x2, y2) for x1, y1, x2, y2 in corners]
    if element.find("robndbox/cx") is not None:  # roLabelImg's
        x, y, width, height, angle = values(element.find("robndbox"), _TURNED)
        return [around(x, y, width, height, math.degrees(angle))]
    points = [node for node in element.iterfind("polygon//*") if not len(node)]
    xs, ys = ([number(p.text, where) for p in points if p.tag.startswith(axis)] for axis in "xy")
    return [enclosing(xs, ys)] if xs and ys else []
