"""Pascal VOC: one XML file per picture."""

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.xml import Element, read_xml
from ppcommon.data.labels import (
    Box,
    Entry,
    Labels,
    Mark,
    enclosing,
    entry_of_file,
    number,
    stated_size,
)
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(peek: Peek) -> bool:
    return peek.mentions("<annotation") and not peek.mentions("<annotations")


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    labels.entries = [_read_file(path, listing, labels) for path in files]
    return labels


def _read_file(path: str, listing: Listing, labels: Labels) -> Entry:
    root = read_xml(path)
    marks = []
    for index, element in enumerate(root.iterfind("object"), 1):
        where = f"{path}, object {index}"
        label = (element.findtext("name") or "").strip()
        if not label:
            raise UserError(f"{where}: no <name>.")
        if box := _box(element, where):
            flag = (element.findtext("difficult") or "").strip().lower()
            marks.append(Mark(label, box, difficult=flag in ("1", "1.0", "true")))
        else:
            labels.skip_shape(path, label, "shape without a <bndbox>")
    sides = [(root.findtext(f"size/{side}") or "").strip() or "0" for side in ("height", "width")]
    # <filename> goes stale when files are renamed, so the XML's own name comes first.
    entry = entry_of_file(path, listing, marks)
    entry.stated_size = stated_size(*(number(side, f"{path}, <size>") for side in sides))
    entry.other_name = (root.findtext("filename") or "").strip()
    return entry


def _box(element: Element, where: str) -> Box | None:
    if (box := element.find("bndbox")) is not None:
        x1, y1, x2, y2 = (number(box.findtext(tag), f"{where}, <{tag}>") for tag in _CORNERS)
        return x1, y1, x2, y2
    points = [node for node in element.iterfind("polygon//*") if not len(node)]
    xs, ys = ([number(p.text, where) for p in points if p.tag.startswith(axis)] for axis in "xy")
    return enclosing(xs, ys) if xs and ys else None
