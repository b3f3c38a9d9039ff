"""What `predict` writes. Each writer takes results one at a time, so memory stays flat."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from ppcommon.errors import UserError
from ppcommon.files import OUTPUT_MARKER, PathLike, atomic
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.runtime.media.video import is_camera
from ppcommon.threads import in_background

Writer = Callable[[Detections], None]

_MOST_DRAWN_AT_ONCE = 4  # each holds a whole picture


class OutputFolder:
    """Names outputs after their sources, and never as an input, each other or a user's own file."""

    def __init__(
        self, path: Path, sources: Sequence[str], reserved: PathLike | None = None
    ) -> None:
        self.path = path
        self._ours = (path / OUTPUT_MARKER).exists()
        files = [Path(source).absolute() for source in sources if not is_camera(source)]
        self._root = Path(
            os.path.commonpath([os.path.normpath(file.parent) for file in files] or ["."])
        )
        self._taken = {str(file.resolve()).casefold() for file in [*files, Path(reserved or path)]}

    def relative(self, source: str) -> Path:
        if is_camera(source):
            return Path(f"camera-{source}")
        return Path(os.path.normpath(Path(source).absolute())).relative_to(self._root)

    def claim(self, name: Path) -> Path:
        path, number = self.path / name, 1
        while str(path.resolve()).casefold() in self._taken or (not self._ours and path.exists()):
            number += 1
            path = self.path / name.with_stem(f"{name.stem}-{number}")
        self._taken.add(str(path.resolve()).casefold())
        return path


@contextmanager
def json_writer(path: Path) -> Iterator[Writer]:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write("[")

        def write(found: Detections) -> None:
            file.write((",\n" if file.tell() > 1 else "\n") + json.dumps(found.to_dict()))

        yield write
        file.write("\n]\n")


@contextmanager
def drawing_writer(folder: OutputFolder, threads: int) -> Iterator[Writer]:
    video = cv2.VideoWriter()

    def write(found: Detections) -> None:
        name = folder.relative(found.source)
        if found.frame is None:
            known = name.suffix.lower() in (".jpg", ".jpeg", ".png")
            target = folder.claim(name if known else name.with_name(f"{name.name}.jpg"))
            start(lambda: write_picture(target, found.drawn()))
            return
        if found.frame == 0:
            video.release()
            path = folder.claim(name.with_suffix(".mp4"))
            path.parent.mkdir(parents=True, exist_ok=True)
            if not video.open(
                str(path.absolute()),
                cv2.VideoWriter.fourcc(*"mp4v"),
                found.frame_rate,
                found.size[::-1],
            ):
                raise UserError(f"{path}: the video cannot be written.")
        video.write(found.drawn())

    try:
        with in_background(min(threads, _MOST_DRAWN_AT_ONCE)) as start:
            yield write
    finally:
        video.release()


def _labelled_name(folder: OutputFolder, found: Detections) -> Path:
    name = folder.relative(found.source)
    return name if found.frame is None else name.with_name(f"{name.stem}_{found.frame:06d}.jpg")


@contextmanager
def yolo_writer(folder: OutputFolder, card: Card) -> Iterator[Writer]:
    def write_lines(name: Path, lines: Sequence[str]) -> None:
        with atomic(folder.claim("labels" / name)) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def write(found: Detections) -> None:
        near, far = np.split(found.boxes / (found.size[::-1] * 2), 2, axis=1)
        rows = zip(found.class_ids, np.hstack([(near + far) / 2, far - near]), strict=True)
        lines = [" ".join([str(label), *(f"{value:.6f}" for value in box)]) for label, box in rows]
        write_lines(_labelled_name(folder, found).with_suffix(".txt"), lines)

    write_lines(Path("classes.txt"), card.classes)
    yield write


@contextmanager
def coco_writer(folder: OutputFolder, card: Card) -> Iterator[Writer]:
    """The pictures' records wait in a temporary file while the annotations are written."""
    ids = card.category_ids or range(1, len(card.classes) + 1)
    categories = [{"id": id_, "name": name} for id_, name in zip(ids, card.classes, strict=True)]
    path, pictures, objects = folder.claim(Path("labels.json")), count(1), count(1)
    with atomic(path) as scratch, scratch.open("w") as file, tempfile.TemporaryFile("w+") as images:

        def write(found: Detections) -> None:
            id_, (height, width) = next(pictures), found.size
            name = _labelled_name(folder, found).as_posix()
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
