"""One picture's detections in each format. `numbers` gives each class its number in the file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree
from lxml.builder import E

from ppcommon.runtime.detections import Detections
from ppcommon.text import printable

_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def yolo_text(name: Path, found: Detections, numbers: Mapping[str, int]) -> str:
    near, far = np.split(found.boxes / (found.size[::-1] * 2), 2, axis=1)
    rows = zip(found.labels, np.hstack([(near + far) / 2, far - near]), strict=True)
    return "".join(
        f"{numbers[label]} {' '.join(f'{value:.6f}' for value in box)}\n" for label, box in rows
    )


def voc_text(name: Path, found: Detections, numbers: Mapping[str, int]) -> str:
    """In whole pixels, as labelImg saves them."""
    height, width = found.size
    near = np.minimum(np.rint(found.boxes[:, :2]), (width - 1, height - 1))
    far = np.clip(np.rint(found.boxes[:, 2:]), near + 1, (width, height))
    boxes = np.hstack([near, far]).astype(int).tolist()
    objects = [
        E.object(
            *(E.name(label), E.pose("Unspecified"), E.truncated("0"), E.difficult("0")),
            E.bndbox(*map(E, ("xmin", "ymin", "xmax", "ymax"), map(str, box))),
        )
        for label, box in zip(found.labels.tolist(), boxes, strict=True)
    ]
    root = E.annotation(
        E.folder("images"),
        E.filename(_NOT_XML.sub("_", printable(name.name))),
        E.source(E.annotation("Model-labelled")),
        E.size(E.width(str(width)), E.height(str(height)), E.depth("3")),
        E.segmented("0"),
        *objects,
    )
    return etree.tostring(root, encoding="unicode", pretty_print=True)


def coco_objects(found: Detections, numbers: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """CVAT refuses an object without a `segmentation`, even an empty one."""
    rows = zip(found.boxes.tolist(), found.labels.tolist(), found.scores.tolist(), strict=True)
    for (x1, y1, x2, y2), label, score in rows:
        box = [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)]
        yield {
            "category_id": numbers[label],
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "segmentation": [],
            "iscrowd": 0,
            "score": round(score, 5),
        }
