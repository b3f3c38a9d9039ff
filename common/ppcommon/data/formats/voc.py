"""Pascal VOC: one XML file per picture, split by ImageSets/Main or by folder."""

from pathlib import Path

from ppcommon.data.formats.sniff import mentions, with_damaged_neighbours
from ppcommon.data.formats.xml import Element, read_xml
from ppcommon.data.labels import Entry, Labels, Mark, enclosing, number, stated_size
from ppcommon.data.listing import Listing, stem_key
from ppcommon.errors import UserError
from ppcommon.text import read_lines

_LISTS = {"train": "train", "trainval": "trainval", "val": "val", "valid": "val", "test": "test"}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(listing: Listing) -> list[Path]:
    files = listing.offered(".xml")
    ours = [
        file
        for file in files
        if mentions(file, "<annotation") and not mentions(file, "<annotations")
    ]
    return with_damaged_neighbours(ours, files, "</")


def read(files: list[Path], listing: Listing) -> Labels:
    labels = Labels()
    lists = _split_lists(listing)
    for path in files:
        entry = _read_file(path, listing, labels)
        # A list covers the labels below the folder that holds it, or holds its ImageSets.
        covering = next((lists[folder] for folder in path.parents if folder in lists), None)
        labels.add_to_splits(
            entry, [entry.split] if covering is None else covering.get(stem_key(path.stem), [])
        )
    return labels


def _split_lists(listing: Listing) -> dict[Path, dict[str, list[str]]]:
    """For each folder that has lists, the splits of each picture's stem."""
    lists: dict[Path, dict[str, list[str]]] = {}
    for path in listing.offered(".txt"):
        split = _LISTS.get(path.stem.lower())
        parts = [part.lower() for part in path.relative_to(listing.root).parent.parts]
        if split is None or parts[-1:] in (["segmentation"], ["layout"], ["action"]):
            continue
        depth = len(parts) - parts.index("imagesets") if "imagesets" in parts else 0
        stems = lists.setdefault(path.parents[depth], {})
        for line in read_lines(path):
            # PaddleDetection's lists have a picture and then its XML on each line.
            stem = (
                line[:-4].replace("\\", "/").rpartition("/")[2] if line.endswith(".xml") else line
            )
            splits = stems.setdefault(stem_key(stem), [])
            splits += [] if split in splits else [split]
    return {folder: stems for folder, stems in lists.items() if stems}


def _read_file(path: Path, listing: Listing, labels: Labels) -> Entry:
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
    size = stated_size(*(number(side, f"{path}, <size>") for side in sides))
    # <filename> goes stale when files are renamed, so the XML's own name comes first.
    picture = listing.locate(path.stem, path)
    return Entry(path, path.stem, picture, listing.split_of(path), marks, size)


def _box(element: Element, where: str) -> tuple[float, float, float, float] | None:
    if (box := element.find("bndbox")) is not None:
        x1, y1, x2, y2 = (number(box.findtext(tag), f"{where}, <{tag}>") for tag in _CORNERS)
        return x1, y1, x2, y2
    points = [node for node in element.iterfind("polygon//*") if not len(node)]
    xs, ys = ([number(p.text, where) for p in points if p.tag.startswith(axis)] for axis in "xy")
    return enclosing(xs, ys) if xs and ys else None
