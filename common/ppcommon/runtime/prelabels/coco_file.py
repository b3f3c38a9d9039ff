"""`labels.json`, which holds the labels of all the pictures."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from ppcommon.files import atomic, check_outputs, is_ours
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.prelabels import COCO, IMAGES, formats
from ppcommon.runtime.prelabels.label_files import LabelWriter
from ppcommon.runtime.writers import OutputFolder
from ppcommon.text import printable, read_json

Row = dict[str, Any]


@contextmanager
def coco_writer(folder: OutputFolder, card: Card, wanted: Sequence[str]) -> Iterator[LabelWriter]:
    """An earlier run's pictures keep their labels, unless they are labelled again or have gone.

    The pictures' records wait in a temporary file while the annotations are written.
    """
    ids = dict(zip(card.classes, card.category_ids or count(1), strict=False))
    classes, path, pictures, objects = list(wanted), folder.path / COCO, count(1), count(1)
    check_outputs([path, folder.reserved])
    earlier = _earlier(path)
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8") as file,
        tempfile.TemporaryFile("w+", encoding="utf-8", dir=folder.path) as images,
    ):

        def add(picture: Row, rows: Iterable[Row]) -> None:
            id_ = next(pictures)
            images.write("," * (id_ > 1) + json.dumps(picture | {"id": id_}))
            for row, number in zip(rows, objects, strict=False):
                file.write(",\n" * (number > 1) + json.dumps(row | {"id": number, "image_id": id_}))

        def write(name: Path, found: Detections) -> bool:
            file_name, (height, width) = printable(name.as_posix()), found.size
            earlier.pop(file_name, None)
            picture = {"file_name": file_name, "height": height, "width": width}
            add(picture, formats.coco_objects(found, ids))
            return True

        info = {"description": f"Model-labelled by {card.model}"}
        file.write(f'{{"info": {json.dumps(info)}, "annotations": [\n')
        yield write
        for picture, rows in earlier.values():
            for name, _ in rows:
                if name not in ids:
                    ids[name] = max(ids.values()) + 1
                if name not in classes:
                    classes.append(name)
            add(picture, (row | {"category_id": ids[name]} for name, row in rows))
        categories = [{"id": ids[name], "name": name} for name in classes]
        file.write(f'\n], "categories": {json.dumps(categories)}, "images": [')
        images.seek(0)
        shutil.copyfileobj(images, file)
        file.write("]}\n")


def _earlier(path: Path) -> dict[str, tuple[Row, list[tuple[str, Row]]]]:
    """By its name, each picture that is still there, and its objects with their classes' names."""
    if not is_ours(path):
        return {}
    content, rows = read_json(path, dict), defaultdict(list)
    names = {category["id"]: category["name"] for category in content["categories"]}
    for row in content["annotations"]:
        rows[row["image_id"]].append((names[row["category_id"]], row))
    folder = path.parent / IMAGES
    there = {printable(file.relative_to(folder).as_posix()) for file in folder.rglob("*")}
    return {
        picture["file_name"]: (picture, rows[picture["id"]])
        for picture in content["images"]
        if picture["file_name"] in there
    }
