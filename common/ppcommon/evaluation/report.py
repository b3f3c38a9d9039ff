"""An evaluation as one self-contained HTML page."""

import base64
from pathlib import Path

import cv2
import jinja2
import numpy as np

from ppcommon.evaluation.scoring import Evaluation, numbered
from ppcommon.files import atomic
from ppcommon.progress import log
from ppcommon.runtime.media.drawing import class_colour, draw_boxes, fit
from ppcommon.runtime.media.pictures import read_picture

_MATRIX_CLASSES = 20  # beyond this, the commonest confusions are listed instead
_SIDE = 440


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
        worst=[
            (picture, _side_by_side(evaluation, picture["index"])) for picture in figures["worst"]
        ],
    )
    for picture in figures["worst"]:
        if picture["source"] == numbered(picture["index"]):
            log.info("%s is %s", picture["source"], evaluation.split.samples[picture["index"]].path)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _side_by_side(evaluation: Evaluation, index: int) -> str:
    """The labels on the left and the detections on the right, as a base64 JPEG."""
    sample, rows, names = (
        evaluation.split.samples[index],
        evaluation.found[index],
        evaluation.split.classes,
    )
    picture = fit(read_picture(sample.path, (_SIDE, _SIDE))[0], _SIDE)
    scale = _SIDE / max(sample.size)
    rows, truth = rows[rows[:, 4] > evaluation.threshold], sample.objects["class_id"]
    labelled = draw_boxes(
        picture.copy(), sample.objects["box"] * scale, truth, [names[i] for i in truth]
    )
    captions = [f"{names[int(label)]} {score:.2f}" for score, label in rows[:, 4:]]
    detected = draw_boxes(picture, rows[:, :4] * scale, rows[:, 5].astype(int), captions)
    gap = np.full((len(picture), 6, 3), 255, np.uint8)
    return base64.b64encode(
        cv2.imencode(".jpg", np.hstack([labelled, gap, detected]), [cv2.IMWRITE_JPEG_QUALITY, 85])[
            1
        ]
    ).decode()
