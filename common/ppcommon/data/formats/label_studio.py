"""Label Studio's own exports: JSON, JSON-MIN, CSV and TSV. Numbers are per cent of the picture."""

import math
import re
from typing import Any
from urllib.parse import unquote

import msgspec

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.tables import find_header, read_table
from ppcommon.data.labels import Box, Entry, Labels, Mark, around, around_ellipse, enclosing
from ppcommon.data.listing import Listing
from ppcommon.data.naming import PICTURE_SUFFIXES, suffix_of
from ppcommon.errors import UserError
from ppcommon.text import convert, parse_json, read_json

TABLES = (".csv", ".tsv")

_NAME_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels", "choices")
_OTHER_SHAPES = {"keypointlabels": "point", "brushlabels": "mask"}
_SERVER_FOLDERS = re.compile(r"^(\w+://[^/]*)?(/data/upload/(\d+/)?|/data/local-files/\?d=)?")


class _Result(msgspec.Struct, gc=False):
    value: dict[str, Any] = {}
    id: str | int | None = None
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(msgspec.Struct, gc=False):
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    completions: list[_Annotation] = []  # their name before version 1
    predictions: list[_Annotation | int] = []  # an export may give only their ids


class _Shape(msgspec.Struct, rename="camel", gc=False):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = None
    radius_y: float | None = None
    rotation: float = 0
    points: list[tuple[float, float]] = []


def _is_ours(columns: list[str]) -> bool:
    return "annotationid" in columns and "annotator" in columns


def recognises(peek: Peek) -> bool:
    if peek.name.lower().endswith(TABLES):
        return find_header(peek.start, _is_ours) is not None and peek.mentions("original_width")
    return any(peek.mentions(f'"{key}"') for key in (*_NAME_KEYS[:3], "original_width")) and (
        peek.mentions('"result"') or peek.start.lstrip().startswith("[")
    )


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    for path in files:
        tasks, split = _tasks(path), listing.split_of(path, by_name=True)
        reviewed = any(task.annotations or task.completions for task in tasks)
        if not reviewed and any(task.predictions for task in tasks):
            labels.problems.append(
                Problem("pre-labels", path, "it has no annotations, so its predictions are used")
            )
        for index, task in enumerate(tasks, 1):
            entry = Entry(path, _picture(task, f"{path}, task {index}"), split, [], relative=True)
            offered = task.annotations + task.completions
            offered = (
                offered if reviewed else [p for p in task.predictions if not isinstance(p, int)]
            )
            if not (done := [each for each in offered if not each.was_cancelled]):
                labels.leave_out(entry, "no labels", "the task was skipped, or is not annotated")
                continue
            if len(done) > 1:
                detail = f"{entry.name}: the ground truth, or else the latest, is used"
                labels.problems.append(Problem("several annotations", path, detail))
            chosen = max(
                reversed(done), key=lambda each: (each.ground_truth, each.updated_at or "")
            )
            entry.marks = _marks(chosen.result, entry, labels)
            labels.entries.append(entry)
    return labels


def _tasks(path: str) -> list[_Task]:
    if path.lower().endswith(TABLES):
        header, rows = read_table(path, _is_ours)
        content: Any = [
            {
                column: parse_json(cell, object, where) if cell.startswith("[{") else cell
                for column, cell in zip(header.columns, cells, strict=False)
            }
            for where, cells in rows
        ]
    else:
        content = read_json(path, object)
    items = convert([content] if isinstance(content, dict) else content, list[dict[str, Any]], path)
    if any(isinstance(item.get("data"), dict) for item in items):
        return convert(items, list[_Task], path)
    return _from_flat_rows(items, path)


def _from_flat_rows(rows: list[dict[str, Any]], path: str) -> list[_Task]:
    """JSON-MIN and CSV have a row for each annotation, with its shapes under the user's own key."""
    tasks: dict[str, _Task] = {}
    for index, row in enumerate(rows, 1):
        results = [
            {"value": shape}
            | {key: shape.get(key) for key in ("original_width", "original_height")}
            for shapes in row.values()
            if isinstance(shapes, list)
            for shape in shapes
            if isinstance(shape, dict)
        ]
        task = _Task(row)
        task = tasks.setdefault(_picture(task, f"{path}, task {index}"), task)
        if results or row.get("annotation_id") or row.get("annotationid"):
            stated = {
                "result": results,
                "updated_at": row.get("updated_at") or row.get("updatedat"),
            }
            task.annotations.append(convert(stated, _Annotation, path))
    return list(tasks.values())


def _picture(task: _Task, where: str) -> str:
    for value in (task.data.get("image"), *task.data.values()):
        if isinstance(value, str):
            name = unquote(
                _SERVER_FOLDERS.sub("", value).partition("?")[0], errors="surrogateescape"
            )
            if suffix_of(name) in PICTURE_SUFFIXES:
                return name
    raise UserError(f"{where}: no picture is named.")


def _marks(results: list[_Result], entry: Entry, labels: Labels) -> list[Mark]:
    # A shape and its class may be two results with one id.
    regions: dict[object, _Result] = {}
    for index, result in enumerate(results):
        first = regions.setdefault(index if result.id is None else str(result.id), result)
        first.value = result.value | first.value
    marks = []
    where = f"{entry.source}, {entry.name}"
    for region in regions.values():
        value = region.value
        names = next((convert(value[k], list[str], where) for k in _NAME_KEYS if value.get(k)), [])
        if other := next((key for key in _OTHER_SHAPES if key in value), None):
            labels.skip_shape(entry.source, str(value[other]).strip("[']"), _OTHER_SHAPES[other])
        elif (box := _box(convert(value, _Shape, where), region, where)) and not names:
            labels.problems.append(
                Problem("dropped box", entry.source, f"{entry.name}: it has no label")
            )
        elif box:
            marks += [Mark(name.strip(), box) for name in names]
        elif names:
            labels.skip_shape(entry.source, names[0], "tag")
    return marks


def _box(shape: _Shape, region: _Result, where: str) -> Box | None:
    """In fractions. A turn happens in pixels, so it needs the picture's shape."""
    if shape.rotation and not (region.original_width and region.original_height):
        raise UserError(f"{where}: a turned shape needs original_width and original_height.")
    across, down = (region.original_width or 100) / 100, (region.original_height or 100) / 100
    if shape.points:
        box = enclosing([x * across for x, _ in shape.points], [y * down for _, y in shape.points])
    elif shape.x is None or shape.y is None:
        return None
    elif shape.radius_x is not None and shape.radius_y is not None:
        radii = shape.radius_x * across, shape.radius_y * down
        box = around_ellipse(shape.x * across, shape.y * down, *radii, shape.rotation)
    elif shape.width is not None and shape.height is not None:
        # A rectangle turns clockwise about its top left corner.
        width, height, angle = (
            shape.width * across,
            shape.height * down,
            math.radians(shape.rotation),
        )
        x = shape.x * across + (width * math.cos(angle) - height * math.sin(angle)) / 2
        y = shape.y * down + (width * math.sin(angle) + height * math.cos(angle)) / 2
        box = around(x, y, width, height, shape.rotation)
    else:
        return None
    x1, y1, x2, y2 = (side / 100 for side in box)
    return x1 / across, y1 / down, x2 / across, y2 / down
