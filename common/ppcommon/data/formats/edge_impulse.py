"""Edge Impulse: `bounding_boxes.labels` in each split's folder, or `info.labels`."""

import msgspec

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Entry, Labels, Mark
from ppcommon.data.listing import Listing
from ppcommon.data.naming import split_named
from ppcommon.text import read_json


class _Box(msgspec.Struct, gc=False):
    label: str | int
    x: float
    y: float
    width: float
    height: float


class _Sample(msgspec.Struct, rename="camel", gc=False):
    path: str
    category: str = ""
    bounding_boxes: list[_Box] | None = None


class _File(msgspec.Struct, rename="camel"):
    bounding_boxes: dict[str, list[_Box]] = {}
    files: list[_Sample] = []


def recognises(peek: Peek) -> bool:
    return peek.mentions('"boundingBoxes"', '"version"')


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        content = read_json(path, _File)
        samples = [_Sample(name, "", boxes) for name, boxes in content.bounding_boxes.items()]
        for sample in content.files + samples:
            marks = [
                Mark(str(box.label).strip(), (box.x, box.y, box.x + box.width, box.y + box.height))
                for box in sample.bounding_boxes or []
            ]
            split = split_named([sample.category]) or listing.split_of(path)
            labels.entries.append(Entry(path, sample.path, split, marks))
    return labels
