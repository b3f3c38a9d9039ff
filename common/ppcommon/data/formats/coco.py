"""COCO: one JSON file per split."""

import math

import msgspec

from ppcommon.data.dataset import Problem
from ppcommon.data.formats.sniff import Peek
from ppcommon.data.labels import Box, Entry, Labels, Mark, enclosing, stated_size
from ppcommon.data.listing import Listing
from ppcommon.data.naming import stem_of
from ppcommon.errors import UserError
from ppcommon.text import read_json

# The official download has these for the same pictures.
OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_")


class _Image(msgspec.Struct, gc=False):
    id: int | float | str
    file_name: str
    height: float | None = None
    width: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | float | str
    category_id: int
    bbox: tuple[float, ...] | None = None
    area: float | None = None
    iscrowd: int | bool | None = 0
    # Most of a real file's bytes, and left unparsed unless there is no box.
    segmentation: msgspec.Raw = msgspec.Raw(b"null")


class _Category(msgspec.Struct):
    id: int
    name: str | int
    supercategory: str | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] | None = None


def recognises(peek: Peek) -> bool:
    if not peek.mentions('"annotations"') and peek.mentions('"bbox"'):  # boxes under another key
        return False
    # Panoptic files have the same outline, but their objects are in pictures of masks.
    return peek.mentions('"images"', '"categories"') and not peek.mentions('"segments_info"')


def read(files: list[str], listing: Listing) -> Labels:
    labels = Labels()
    if any(stem_of(file).startswith("instance") for file in files):
        others = {file for file in files if stem_of(file).startswith(OTHER_TASKS)}
        labels.passed_over = [
            Problem("labels for other tasks", file, "") for file in sorted(others)
        ]
        files = [file for file in files if file not in others]
    unlabelled: list[Entry] = []
    for path in sorted(files, key=lambda file: listing.split_of(file, by_name=True) != "train"):
        entries, has_labels = _read_file(path, listing, labels)
        for entry in entries:
            (labels.entries if has_labels or entry.split == "test" else unlabelled).append(entry)
    if not labels.entries:
        labels.entries = unlabelled
        return labels
    for entry in unlabelled:  # as in `image_info_unlabeled2017.json`: they are not background
        labels.leave_out(entry, "no labels", "its file has no `annotations`")
    return labels


def _read_file(path: str, listing: Listing, labels: Labels) -> tuple[list[Entry], bool]:
    content = read_json(path, _File)
    annotations = content.annotations or []
    split = listing.split_of(path, by_name=True)
    names = _class_names(path, content.categories, {a.category_id for a in annotations})
    labels.classes += names.values()
    labels.category_ids.setdefault(split, {}).update({name: id_ for id_, name in names.items()})
    entries = {}
    for image in content.images:
        size = stated_size(image.height, image.width)
        id_ = int(image.id) if isinstance(image.id, float) else image.id
        entries[str(id_)] = Entry(path, image.file_name, split, [], size, image_id=id_)
    if len(entries) < len(content.images):
        raise UserError(f"{path}: two images have the same id.")
    for number, annotation in enumerate(annotations, 1):
        id_ = annotation.image_id  # type: ignore[assignment]
        entry = entries.get(str(int(id_) if isinstance(id_, float) else id_))
        label = names.get(annotation.category_id)
        if entry is None or label is None:
            unknown = f"image {id_}" if entry is None else f"category {annotation.category_id}"
            raise UserError(f"{path}: annotation {number} names {unknown}, which is not listed.")
        if box := _box(annotation, path, number):
            entry.marks.append(Mark(label, box, bool(annotation.iscrowd), area=annotation.area))
        else:
            labels.skip_shape(path, label, "shape without a bbox")
    return list(entries.values()), content.annotations is not None


def _class_names(path: str, categories: list[_Category], used: set[int]) -> dict[int, str]:
    if len({category.id for category in categories}) < len(categories):
        raise UserError(f"{path}: two categories have the same id.")
    # Roboflow lists the project itself as an unused parent of the real classes.
    children: dict[str | None, set[int]] = {}
    for category in categories:
        children.setdefault(category.supercategory, set()).add(category.id)
    return {
        category.id: str(category.name).strip()
        for category in sorted(categories, key=lambda category: category.id)
        if category.id in used or not children.get(str(category.name), set()) - {category.id}
    }


def _box(annotation: _Annotation, path: str, number: int) -> Box | None:
    if annotation.bbox:
        if len(annotation.bbox) != 4 or not math.isfinite(sum(annotation.bbox)):
            raise UserError(f"{path}: annotation {number}'s bbox is not x, y, width and height.")
        x, y, width, height = annotation.bbox
        return x, y, x + width, y + height
    try:
        polygons = msgspec.json.decode(annotation.segmentation, type=list[list[float]])
    except msgspec.ValidationError:
        return None
    points = [value for polygon in polygons for value in polygon]
    return enclosing(points[::2], points[1::2]) if len(points) >= 4 else None
