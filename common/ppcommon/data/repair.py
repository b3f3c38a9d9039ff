"""From a picture's labels as stated to boxes that lie on the upright picture."""

import math
from collections.abc import Callable

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.data.dataset import OBJECT, Problem
from ppcommon.data.labels import Box, Entry
from ppcommon.errors import UserError
from ppcommon.runtime.media.pictures import Header

Report = Callable[[str, str], None]

_SLACK = 1.0  # pixels by which a box may overhang unreported: tools round, and VOC counts from 1


def objects_of(
    entry: Entry, header: Header, class_ids: dict[str, int], problems: list[Problem]
) -> Array:
    def report(kind: str, detail: str) -> None:
        problems.append(Problem(kind, entry.source, f"{entry.name}: {detail}"))

    height, width = header.size
    boxes, area_factor = _on_upright_picture(entry, header, report)
    rows, seen = [], set()
    for index, (mark, (x1, y1, x2, y2)) in enumerate(zip(entry.marks, boxes, strict=True), 1):
        if not (0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height):
            if not math.isfinite(x1 + y1 + x2 + y2):
                raise UserError(
                    f"{entry.source}: {entry.name}: object {index}'s box is not numbers."
                )
            (x1, x2), (y1, y2) = sorted((x1, x2)), sorted((y1, y2))
            overhang = max(-x1, -y1, x2 - width, y2 - height)
            x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
            what = f"object {index} ('{mark.label}')"
            if x2 <= x1 or y2 <= y1:
                report("dropped box", f"{what} has no area inside the picture")
                continue
            if overhang > _SLACK:
                report("clipped box", f"{what} reaches {overhang:.0f} pixels outside the picture")
        # To a tenth of a pixel, since a copy may have been written with fewer digits.
        key = (
            mark.label,
            mark.crowd,
            round(x1 * 10),
            round(y1 * 10),
            round(x2 * 10),
            round(y2 * 10),
        )
        if key in seen:
            report(
                "repeated box", f"object {index} ('{mark.label}') repeats an earlier one; dropped"
            )
            continue
        seen.add(key)
        area = mark.area * area_factor if mark.area and mark.area > 0 else (x2 - x1) * (y2 - y1)
        rows.append(((x1, y1, x2, y2), class_ids[mark.label], area, mark.crowd, mark.difficult))
    return np.array(rows, OBJECT)


def upright_boxes(entry: Entry, header: Header) -> list[Box]:
    return _on_upright_picture(entry, header, lambda kind, detail: None)[0]


def _on_upright_picture(entry: Entry, header: Header, report: Report) -> tuple[list[Box], float]:
    """The boxes, and what their areas were multiplied by. docs/data.md gives the rule."""
    boxes = [mark.box for mark in entry.marks]
    size, stated = header.size, entry.stated_size
    if entry.relative:
        return _scaled(boxes, *size), 1.0
    if not boxes or stated == size:
        if boxes and header.orientation > 1 and (header.orientation < 5 or size[0] == size[1]):
            report("ambiguous size", "EXIF turns the picture; boxes are taken as drawn upright")
        return boxes, 1.0
    stored = size[::-1]
    if header.orientation > 4 and (
        stated == stored or (not _fit(boxes, size) and _fit(boxes, stored))
    ):
        report("turned boxes", "they were drawn before EXIF's rotation, and are turned with it")
        return [_turned(box, header) for box in boxes], 1.0
    if stated is None:
        return boxes, 1.0
    sizes = f"labelled as {stated[1]}×{stated[0]}, but is {size[1]}×{size[0]}"
    down, across = size[0] / stated[0], size[1] / stated[1]
    if _fit(boxes, stated) and not _fit(boxes, size) and abs(down / across - 1) < 0.02:
        report("scaled boxes", f"{sizes}, and the boxes fit only the former")
        return _scaled(boxes, down, across), down * across
    if _fit(boxes, stated):
        report("ambiguous size", f"{sizes}; boxes are taken as the picture's own pixels")
    return boxes, 1.0


def _fit(boxes: list[Box], size: Size) -> bool:
    return all(
        max(b[0], b[2]) <= size[1] + _SLACK and max(b[1], b[3]) <= size[0] + _SLACK for b in boxes
    )


def _scaled(boxes: list[Box], down: float, across: float) -> list[Box]:
    return [(x1 * across, y1 * down, x2 * across, y2 * down) for x1, y1, x2, y2 in boxes]


def _turned(box: Box, header: Header) -> Box:
    """EXIF's orientations 5 to 8 swap the axes, then mirror none, one or both of them."""
    y1, x1, y2, x2 = box
    height, width = header.size
    if header.orientation in (6, 7):
        x1, x2 = width - x2, width - x1
    if header.orientation in (7, 8):
        y1, y2 = height - y2, height - y1
    return x1, y1, x2, y2
