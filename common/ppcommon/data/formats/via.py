"""VGG Image Annotator 1 and 2: a project, or its annotations as JSON or CSV."""

import math
from typing import Any

import msgspec

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.formats.tables import find_header, read_table
from ppcommon.data.labels import Box, Entry, Labels, Mark, around_ellipse, enclosing
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import convert, parse_json, read_json

# A region has whatever attributes its user made up. The first of these that is in use is the class.
_CLASS_ATTRIBUTES = ("class", "classes", "label", "labels", "category", "type", "object", "name")
_NAMELESS = "object"


class _Shape(msgspec.Struct, gc=False):
    name: str = ""
    x: float = math.nan
    y: float = math.nan
    width: float = math.nan
    height: float = math.nan
    cx: float = math.nan
    cy: float = math.nan
    r: float = math.nan
    rx: float = math.nan
    ry: float = math.nan
    theta: float = 0
    all_points_x: list[float] = []
    all_points_y: list[float] = []


class _Region(msgspec.Struct):
    shape_attributes: _Shape
    region_attributes: dict[str, Any] = {}


class _Picture(msgspec.Struct):
    filename: str
    regions: list[_Region] | dict[str, _Region] = []  # version 1 numbers them

    def all_regions(self) -> list[_Region]:
        return list(self.regions.values()) if isinstance(self.regions, dict) else self.regions


def _is_ours(columns: list[str]) -> bool:
    return {"filename", "regionshapeattributes", "regionattributes"} <= set(columns)


def recognises(peek: Peek) -> bool:
    if peek.name.lower().endswith(".csv"):
        return find_header(peek.start, _is_ours) is not None
    return peek.mentions('"filename"', '"regions"') and (
        peek.mentions('"shape_attributes"') or peek.mentions('"file_attributes"')
    )


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    contents = {
        path: _from_csv(path) if path.lower().endswith(".csv") else _from_json(path)
        for path in files
    }
    attribute = _class_attribute(contents, labels)
    for path, pictures in contents.items():
        split = listing.split_of(path, by_name=True)
        for picture in pictures:
            marks = []
            for index, region in enumerate(picture.all_regions(), 1):
                where = f"{picture.filename}: region {index}"
                names = (
                    _values(region.region_attributes.get(attribute)) if attribute else [_NAMELESS]
                )
                box = _box(region.shape_attributes, f"{path}, {where}")
                if box is None:
                    labels.skip_shape(path, ", ".join(names), region.shape_attributes.name)
                elif not names:
                    detail = f"{where} has no '{attribute}'"
                    labels.problems.append(Problem("dropped box", path, detail))
                else:
                    marks += [Mark(name, box) for name in names]
            labels.entries.append(Entry(path, picture.filename, split, marks))
    return labels


def _from_json(path: str) -> list[_Picture]:
    content = read_json(path, object)
    if isinstance(content, dict):
        content = content.get("_via_img_metadata", content)
    return convert(
        list(content.values()) if isinstance(content, dict) else content, list[_Picture], path
    )


def _from_csv(path: str) -> list[_Picture]:
    header, rows = read_table(path, _is_ours)
    regions: dict[str, list[_Region]] = {}
    for where, cells in rows:
        row = dict(zip(header.columns, cells, strict=False))
        found = regions.setdefault(row["filename"], [])
        shape = parse_json(row["regionshapeattributes"] or "{}", _Shape, where)
        if shape.name:
            found.append(_Region(shape, parse_json(row["regionattributes"] or "{}", dict, where)))
    return [_Picture(name, found) for name, found in regions.items()]


def _class_attribute(contents: dict[str, list[_Picture]], labels: Labels) -> str | None:
    in_use = {
        key: path
        for path, pictures in contents.items()
        for picture in pictures
        for region in picture.all_regions()
        for key, value in region.region_attributes.items()
        if _values(value)
    }
    if len(in_use) <= 1:
        return next(iter(in_use), None)
    for usual in _CLASS_ATTRIBUTES:
        for key, path in in_use.items():
            if key.lower() == usual:
                others = ", ".join(f"'{other}'" for other in in_use if other != key)
                detail = f"the class is taken from '{key}', not from {others}"
                labels.problems.append(Problem("several attributes", path, detail))
                return key
    raise UserError(
        f"{next(iter(in_use.values()))}: the class could be any of the attributes "
        f"{', '.join(in_use)}. Rename the right one to 'class'."
    )


def _values(value: Any) -> list[str]:
    """Of a text, a choice, or a set of check boxes."""
    values = (
        [key for key, ticked in value.items() if ticked] if isinstance(value, dict) else [value]
    )
    return [text for each in values if each is not None and (text := str(each).strip())]


def _box(shape: _Shape, where: str) -> Box | None:
    if shape.name == "rect":
        box = (shape.x, shape.y, shape.x + shape.width, shape.y + shape.height)
    elif shape.name == "circle":
        box = around_ellipse(shape.cx, shape.cy, shape.r, shape.r)
    elif shape.name == "ellipse":
        box = around_ellipse(shape.cx, shape.cy, shape.rx, shape.ry, math.degrees(shape.theta))
    elif shape.name == "polygon":
        box = enclosing(shape.all_points_x or [math.nan], shape.all_points_y or [math.nan])
    else:
        return None
    if not math.isfinite(sum(box)):
        raise UserError(f"{where}: the {shape.name} lacks some of its numbers.")
    return box
