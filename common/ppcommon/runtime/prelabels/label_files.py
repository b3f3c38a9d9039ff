"""A label file for each picture, and what must not be done to a user's own."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ppcommon.errors import CannotWrite, UserError
from ppcommon.files import atomic, is_ours
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import report_files
from ppcommon.runtime.media.video import is_video
from ppcommon.runtime.prelabels import CLASSES, COCO, LABELS, formats
from ppcommon.runtime.prelabels.pictures import Pictures
from ppcommon.runtime.writers import OutputFolder
from ppcommon.text import read_lines
from ppcommon.urls import is_url

# Takes a picture's name and its detections. False if the user's own label was kept instead.
LabelWriter = Callable[[Path, Detections], bool]

_PER_PICTURE = {"yolo": (".txt", formats.yolo_text), "voc": (".xml", formats.voc_text)}


def _is_users(label: Path) -> bool:
    """An empty label counts too: it says that the picture holds nothing."""
    return (label.exists() or label.is_symlink()) and not is_ours(label)


def _labels_in(folder: Path, kind: str) -> list[Path]:
    if kind == "coco":
        return [folder / COCO]
    files = (folder / LABELS).rglob(f"*{_PER_PICTURE[kind][0]}")
    return [file for file in files if file.name != CLASSES]


def refuse_rivals(folder: Path, kind: str) -> None:
    for other in sorted({"coco", *_PER_PICTURE} - {kind}):
        labels = list(filter(os.path.lexists, _labels_in(folder, other)))
        for label in filter(_is_users, labels):
            raise CannotWrite(
                f"{label} holds {other.upper()} labels of your own, and training could take new "
                "ones in another format for them. Choose another --out."
            )
        if labels:
            raise CannotWrite(
                f"{labels[0]} holds {other.upper()} labels of an earlier run, and training could "
                f"not choose between two formats. Give --labels {other}, or choose another --out."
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
    """Labels hold numbers, so those that stay need their list to stay."""
    lists, labels = _class_lists(folder.path), _labels_in(folder.path, "yolo")
    users = list(filter(_is_users, labels))
    if not lists and (numbered := next(filter(_has_boxes, users), None)):
        raise CannotWrite(
            f"Nothing in {folder.path} says what the numbers in {numbered} stand for. "
            f"List their classes in {folder.path / LABELS / CLASSES}, or choose another --out."
        )
    if _agree(lists, wanted):
        return wanted
    if not users and not any(map(_is_users, lists)):
        names = (pictures.name_of(source) for source in _picture_files(folder))
        if {folder.path / LABELS / name.with_suffix(".txt") for name in names} >= set(labels):
            return wanted  # every label is about to be replaced
    if _agree(lists, card.classes):
        return list(card.classes)
    odd = next(place for place in lists if not _agree({place: lists[place]}, card.classes))
    raise CannotWrite(
        f"{odd} lists other classes than these, and the labels there depend on it. "
        "Choose another --out."
    )


def _has_boxes(label: Path) -> bool:
    return label.is_file() and label.stat().st_size > 0


def _class_lists(folder: Path) -> dict[Path, list[str]]:
    """Our own, and whatever else training would take the names from, such as a data.yaml."""
    # The readers of data sets are slow to import, and `predict` needs them only here.
    from ppcommon.data.formats.yolo_layout import files_of_names_in, read_names

    others = [Path(file) for file in files_of_names_in(folder)]
    copies = [*sorted((folder / LABELS).rglob(CLASSES)), *folder.glob(CLASSES)]
    lists = {file: read_names(str(file)).classes for file in others if file.name != CLASSES}
    return lists | {file: read_lines(file) for file in copies}


def _agree(lists: dict[Path, list[str]], classes: Sequence[str]) -> bool:
    """A tool adds names at the end of its list. Our own copies may lag behind that one."""
    ours = [name.strip() for name in classes]
    whole = [
        place
        for place, names in lists.items()
        if names == ours or (names[: len(ours)] == ours and _is_users(place))
    ]
    return all(
        place in whole or (whole and names == ours[: len(names)] and is_ours(place))
        for place, names in lists.items()
    )


@contextmanager
def per_picture_writer(
    kind: str, folder: OutputFolder, pictures: Pictures, card: Card, wanted: Sequence[str]
) -> Iterator[LabelWriter]:
    _refuse_shared_labels(folder, pictures)
    (suffix, text_of), classes = _PER_PICTURE[kind], list(wanted)
    if kind == "yolo":
        classes = _yolo_classes(folder, pictures, card, classes)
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
        if _is_users(beside := pictures.path / name.with_suffix(suffix)):  # labelImg's own place
            kept.append(str(beside))
            return False
        # labelImg wants the list beside each label, and Label Studio beside the folder of them.
        places = [folder.path / LABELS, *([label.parent, folder.path] if kind == "yolo" else [])]
        for place in places:
            if place not in listed:
                listed.add(place)
                write_text(place / CLASSES, "".join(f"{each}\n" for each in classes))
        return write_text(label, text_of(name, found, numbers))

    yield write
    report_files("Kept", kept, "labels that you wrote or corrected")
