"""Detections as labels for a person to correct. A corrected label stays the one that is read."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from ppcommon.errors import CannotWrite, UserError
from ppcommon.files import atomic, check_outputs, is_ours
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import report_files
from ppcommon.runtime.media.video import is_video
from ppcommon.runtime.writers import OutputFolder, Writer
from ppcommon.text import printable, read_lines

_COCO, _YOLO, _CLASSES = "labels.json", "labels", "classes.txt"


def _labelled_name(folder: OutputFolder, found: Detections) -> Path:
    name = folder.relative(found.source)
    return name if found.frame is None else name.with_name(f"{name.stem}_{found.frame:06d}.jpg")


def _is_users(label: Path) -> bool:
    """An empty label counts too: it says that the picture holds nothing."""
    return (label.exists() or label.is_symlink()) and not is_ours(label)


def _yolo_files(folder: OutputFolder) -> Iterator[Path]:
    return (folder.path / _YOLO).rglob("*.txt")


def _refuse_rivals(labels: Iterable[Path], kind: str) -> None:
    for label in filter(_is_users, labels):
        raise CannotWrite(
            f"{label} holds {kind} labels of your own, and training could take new ones in "
            "another format for them. Choose another --out."
        )


def _planned_labels(folder: OutputFolder) -> set[Path]:
    """YOLO names a label after its picture's stem, so no two sources may share one."""
    owners = {(Path(_CLASSES), False): "the list of classes"}
    for source in folder.sources:
        key = folder.relative(source).with_suffix(".txt"), is_video(source)
        if key in owners and Path(owners[key]).resolve() != Path(source).resolve():
            raise UserError(
                f"{source} and {owners[key]} would share one YOLO label file. "
                "Rename it, or use --labels coco."
            )
        owners[key] = source
    return {folder.path / _YOLO / name for name, video in owners if not video}


def _refuse_other_classes(folder: OutputFolder, card: Card, planned: set[Path]) -> None:
    """Labels hold numbers, so those that stay need the list to stay. Tools add names at its end."""
    listed = folder.path / _YOLO / _CLASSES
    if not listed.exists():
        return
    names, ours = read_lines(listed), [name.strip() for name in card.classes]
    if names == ours or (names[: len(ours)] == ours and _is_users(listed)):
        return
    if any(label not in planned or _is_users(label) for label in _yolo_files(folder)):
        raise CannotWrite(
            f"{listed} lists other classes than the model's, and the labels there depend on it. "
            "Choose another --out."
        )


@contextmanager
def yolo_writer(folder: OutputFolder, card: Card) -> Iterator[Writer]:
    kept: list[str] = []

    def write_lines(name: Path, lines: Sequence[str]) -> None:
        path = folder.path / _YOLO / name
        if _is_users(path):
            kept.append(str(path))
            return
        with atomic(path) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def write(found: Detections) -> None:
        near, far = np.split(found.boxes / (found.size[::-1] * 2), 2, axis=1)
        rows = zip(found.class_ids, np.hstack([(near + far) / 2, far - near]), strict=True)
        lines = [" ".join([str(label), *(f"{value:.6f}" for value in box)]) for label, box in rows]
        write_lines(_labelled_name(folder, found).with_suffix(".txt"), lines)

    _refuse_other_classes(folder, card, _planned_labels(folder))
    _refuse_rivals([folder.path / _COCO], "COCO")
    write_lines(Path(_CLASSES), card.classes)
    yield write
    report_files("Kept", kept, "labels that you wrote or corrected")


@contextmanager
def coco_writer(folder: OutputFolder, card: Card) -> Iterator[Writer]:
    """The pictures' records wait in a temporary file while the annotations are written."""
    ids = card.category_ids or range(1, len(card.classes) + 1)
    categories = [{"id": id_, "name": name} for id_, name in zip(ids, card.classes, strict=True)]
    path, pictures, objects = folder.path / _COCO, count(1), count(1)
    check_outputs([path, folder.reserved])
    _refuse_rivals(_yolo_files(folder), "YOLO")
    with (
        atomic(path) as scratch,
        scratch.open("w") as file,
        tempfile.TemporaryFile("w+", dir=folder.path) as images,
    ):

        def write(found: Detections) -> None:
            id_, (height, width) = next(pictures), found.size
            name = printable(_labelled_name(folder, found).as_posix())
            images.write(
                "," * (id_ > 1)
                + json.dumps({"id": id_, "file_name": name, "height": height, "width": width})
            )
            for (x1, y1, x2, y2), label, score in zip(
                found.boxes.tolist(), found.class_ids, found.scores.tolist(), strict=True
            ):
                number, box = (
                    next(objects),
                    [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)],
                )
                row = {"id": number, "image_id": id_, "category_id": ids[label], "bbox": box}
                row |= {"area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(score, 5)}
                file.write(",\n" * (number > 1) + json.dumps(row))

        info = {"description": f"Model-labelled by {card.model}"}
        file.write(
            f'{{"info": {json.dumps(info)}, "categories": {json.dumps(categories)}, "annotations": [\n'
        )
        yield write
        file.write('\n], "images": [')
        images.seek(0)
        shutil.copyfileobj(images, file)
        file.write("]}\n")


LABEL_WRITERS = {"yolo": yolo_writer, "coco": coco_writer}
