"""Apple's CreateML: a JSON list of pictures, in one file or in one for each. x and y are centres."""

import msgspec

from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Entry, Labels, Mark, around, entry_of_file
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import read_json


class _Coordinates(msgspec.Struct, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct, gc=False):
    label: str | int
    coordinates: _Coordinates


class _Picture(msgspec.Struct, gc=False):
    image: str = ""
    annotations: list[_Annotation] = []
    # Apple's own examples use these names.
    imagefilename: str = ""
    camel_name: str = msgspec.field(default="", name="imageFilename")
    annotation: list[_Annotation] = []


def recognises(peek: Peek) -> bool:
    if not peek.start.lstrip().startswith("[") or not peek.mentions('"image'):
        return False
    if not (peek.mentions('"annotations"') or peek.mentions('"annotation"')):
        return False
    return peek.mentions('"coordinates"') or not (peek.mentions('"data"') or peek.mentions('"x'))


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        pictures = read_json(path, list[_Picture])
        for index, picture in enumerate(pictures, 1):
            if not (name := picture.image or picture.imagefilename or picture.camel_name):
                raise UserError(f"{path}: entry {index} names no image.")
            marks = [
                Mark(str(each.label).strip(), around(*msgspec.structs.astuple(each.coordinates)))
                for each in picture.annotations + picture.annotation
            ]
            if len(pictures) == 1 and listing.has_picture_for(path):  # as labelImg saves them
                entry = entry_of_file(path, listing, marks)
                entry.other_name = name
            else:
                entry = Entry(path, name, listing.split_of(path, by_name=True), marks)
            labels.entries.append(entry)
    return labels
