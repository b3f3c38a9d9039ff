"""The label files of a folder, and what must not be done to a user's own."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ppcommon.errors import CannotWrite, UserError
from ppcommon.files import atomic, check_outputs, is_ours
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import report_files
from ppcommon.runtime.media.video import is_video
from ppcommon.runtime.prelabels import CLASSES, LABELS, formats
from ppcommon.runtime.prelabels.pictures import Pictures
from ppcommon.runtime.writers import OutputFolder
from ppcommon.text import printable, read_lines
from ppcommon.urls import is_url

# Takes a picture's name and its detections. False if the user's own label was kept instead.
LabelWriter = Callable[[Path, Detections], bool]

_COCO = "labels.json"
_PER_PICTURE = {"yolo": (".txt", formats.yolo_text), "voc": (".xml", formats.voc_text)}


def _is_users(label: Path) -> bool:
    """An empty label counts too: it says that the picture holds nothing."""
    return (label.exists() or label.is_symlink()) and not is_ours(label)


def _labels_in(folder: Path, kind: str) -> list[Path]:
    if kind == "coco":
        return [folder / _COCO]
    files = (folder / LABELS).rglob(f"*{_PER_PICTURE[kind][0]}")
    return [file for file in files if file.name != CLASSES]


def refuse_rivals(folder: Path, kind: str) -> None:
    for other in sorted({"coco", *_PER_PICTURE} - {kind}):
        for label in filter(_is_users, _labels_in(folder, other)):
            raise CannotWrite(
                f"{label} holds {other.upper()} labels of your own, and training could take new "
                "ones in another format for them. Choose another --out."
            )


def _picture_files(folder: OutputFolder) -> list[str]:
    return [source for source in folder.sources if not is_video(source) and not is_url(source)]


def _refuse_shared_labels(folder: OutputFolder, pictures: Pictures) -> None:
    """A label is named after its picture's stem, and pictures that are in place keep their names."""
    owners = {Path(CLASSES): "the list of classes"}
    for source in _picture_files(folder):
        if name := pictures.in_place(source):
            owner = owners.setdefault(name.with_suffix(".txt"), source)
            if Path(owner).resolve() != Path(source).resolve():
                raise UserError(
                    f"{source} and {owner} would share one label file. "
                    "Rename it, or use --labels coco."
                )


def _yolo_classes(
    folder: OutputFolder, pictures: Pictures, card: Card, wanted: list[str]
) -> list[str]:
    """Labels hold numbers, so those that stay need their list to stay. Tools add names at its end."""
    places = [folder.path / LABELS / CLASSES, folder.path / CLASSES]
    lists = {place: read_lines(place) for place in places if place.exists()}
    labels = _labels_in(folder.path, "yolo")
    for ours in (wanted, list(card.classes)):
        trimmed = [name.strip() for name in ours]
        if all(
            names == trimmed or (names[: len(ours)] == trimmed and _is_users(place))
            for place, names in lists.items()
        ):
            return ours
        if not any(map(_is_users, [*lists, *labels])):
            names = (pictures.name_of(source) for source in _picture_files(folder))
            if {folder.path / LABELS / name.with_suffix(".txt") for name in names} >= set(labels):
                return wanted  # every label is about to be replaced
    raise CannotWrite(
        f"{next(iter(lists))} lists other classes than these, and the labels there depend on it. "
        "Choose another --out."
    )


@contextmanager
def per_picture_writer(
    kind: str, folder: OutputFolder, pictures: Pictures, card: Card, wanted: Sequence[str]
) -> Iterator[LabelWriter]:
    _refuse_shared_labels(folder, pictures)
    (suffix, text_of), classes = _PER_PICTURE[kind], list(wanted)
    if kind == "yolo":
        classes = _yolo_classes(folder, pictures, card, classes)
    elif _labels_in(folder.path, "yolo"):
        raise CannotWrite(f"{folder.path / LABELS} holds YOLO labels. Choose another --out.")
    numbers = {name: number for number, name in enumerate(classes)}
    kept: list[str] = []
    listed: set[Path] = set()

    def write_text(path: Path, text: str) -> bool:
        if _is_users(path):
            kept.append(str(path))
            return False
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
        return True

    def write(name: Path, found: Detections) -> bool:
        label = folder.path / LABELS / name.with_suffix(suffix)
        # labelImg wants the list beside each label, and Label Studio beside the folder of them.
        places = [folder.path / LABELS, *([label.parent, folder.path] if kind == "yolo" else [])]
        for place in places:
            if place not in listed:
                listed.add(place)
                write_text(place / CLASSES, "".join(f"{each}\n" for each in classes))
        return write_text(label, text_of(name, found, numbers))

    yield write
    report_files("Kept", kept, "labels that you wrote or corrected")


@contextmanager
def coco_writer(folder: OutputFolder, card: Card, wanted: Sequence[str]) -> Iterator[LabelWriter]:
    """The pictures' records wait in a temporary file while the annotations are written."""
    ids = dict(zip(card.classes, card.category_ids or count(1), strict=False))
    categories = [{"id": ids[name], "name": name} for name in wanted]
    path, pictures, objects = folder.path / _COCO, count(1), count(1)
    check_outputs([path, folder.reserved])
    with (
        atomic(path) as scratch,
        scratch.open("w") as file,
        tempfile.TemporaryFile("w+", dir=folder.path) as images,
    ):

        def write(name: Path, found: Detections) -> bool:
            id_, (height, width) = next(pictures), found.size
            picture = {"id": id_, "file_name": printable(name.as_posix())}
            images.write("," * (id_ > 1) + json.dumps(picture | {"height": height, "width": width}))
            for row, number in zip(formats.coco_objects(found, ids), objects, strict=False):
                file.write(",\n" * (number > 1) + json.dumps({"id": number, "image_id": id_} | row))
            return True

        info = {"description": f"Model-labelled by {card.model}"}
        file.write(
            f'{{"info": {json.dumps(info)}, "categories": {json.dumps(categories)}, "annotations": [\n'
        )
        yield write
        file.write('\n], "images": [')
        images.seek(0)
        shutil.copyfileobj(images, file)
        file.write("]}\n")
