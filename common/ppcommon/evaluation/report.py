"""An evaluation as one self-contained HTML page."""

import base64
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from ppcommon.evaluation.marks import LINE, marks_of, with_captions
from ppcommon.evaluation.scoring import Evaluation, numbered
from ppcommon.files import atomic
from ppcommon.progress import log
from ppcommon.runtime.media.drawing import class_colour, fit
from ppcommon.runtime.media.pictures import read_picture

_MATRIX_CLASSES = 20  # beyond this, the commonest confusions are listed instead
_LARGEST = (860, 920)  # a picture's height and width on the page
_NARROWEST = 320  # which has room for any caption


def write_report(evaluation: Evaluation, path: Path) -> None:
    figures, classes = evaluation.figures, evaluation.split.classes
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ppcommon.evaluation", "."), autoescape=True
    )
    environment.filters["percent"] = lambda value: "–" if value is None else f"{100 * value:.1f}"
    cells = {(cell["true"], cell["predicted"]): cell["count"] for cell in figures["confusion"]}
    used = {name for pair in cells for name in pair}
    names = [name for name in classes if name in used]
    page = environment.get_template("report.html").render(
        figures=figures,
        colours={
            name: "#{2:02x}{1:02x}{0:02x}".format(*(c * 3 // 4 for c in class_colour(i)))
            for i, name in enumerate(classes)
        },
        matrix=[*names, None] if len(names) <= _MATRIX_CLASSES else None,
        cells=cells,
        worst=[(picture, _marked(evaluation, picture["index"])) for picture in figures["worst"]],
    )
    for picture in figures["worst"]:
        if picture["source"] == numbered(picture["index"]):
            log.info("%s is %s", picture["source"], evaluation.split.samples[picture["index"]].path)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _marked(evaluation: Evaluation, index: int) -> dict[str, Any]:
    """A picture as a base64 JPEG, and the marks that the page draws over it."""
    sample = evaluation.split.samples[index]
    side = round(max(sample.size) * min(np.divide(_LARGEST, sample.size)))
    picture = fit(read_picture(sample.path, _LARGEST)[0], side)
    height, width = picture.shape[:2]
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    marks = marks_of(evaluation, index, side / max(sample.size))
    room = max(height, LINE), max(width, _NARROWEST)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for mark in marks:
        counts[mark.kind][mark.name] += 1
    return {
        "jpeg": base64.b64encode(jpeg).decode(),
        "size": (height, width),
        "room": room,
        "marks": with_captions(marks, *room),
        "counts": counts,
    }
