"""The one type that every data format is read into."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.config import Fit
from ppcommon.errors import UserError
from ppcommon.runtime.geometry import Geometry
from ppcommon.text import printable

OBJECT = np.dtype(
    [
        ("box", np.float32, 4),
        ("class_id", np.int32),
        ("area", np.float32),  # as the labels state it, for COCO's size ranges; else the box's
        ("crowd", np.bool_),  # neither trained on nor counted
        ("difficult", np.bool_),  # trained on, but not counted
    ]
)
UNSPLIT = "all"


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    path: str
    size: Size
    objects: Array  # of OBJECT, in the upright picture's pixels
    image_id: int | str
    unlabelled: frozenset[int] = frozenset()  # classes that may be in the picture without a box


@dataclass(frozen=True)
class Problem:
    """Something that was repaired, left out or passed over."""

    kind: str
    file: str
    detail: str


@dataclass(frozen=True)
class Split:
    name: str
    classes: tuple[str, ...]
    samples: list[Sample]
    category_ids: dict[str, int] = field(default_factory=dict)  # the format's own, by class

    def __repr__(self) -> str:
        return f"Split({self.name!r}, pictures={len(self.samples)}, boxes={self.boxes()})"

    def boxes(self) -> int:
        return sum(len(sample.objects) for sample in self.samples)

    def boxes_by_class(self) -> Array:
        ids = [sample.objects["class_id"] for sample in self.samples]
        return np.bincount(np.concatenate([np.zeros(0, int), *ids]), minlength=len(self.classes))

    def cut(self, ranked: list[Sample], count: int) -> tuple["Split", "Split"]:
        """The rest, and the first `count` of `ranked`. Each gets at least one picture with objects."""
        labelled = [sample for sample in ranked if len(sample.objects)]
        if len(labelled) < 2:
            raise UserError("The training data has fewer than two pictures with objects.")
        others = [sample for sample in ranked if sample not in (labelled[0], labelled[-1])]
        held = {labelled[0], *others[: max(0, count - 1)]}
        return (
            replace(self, name="train", samples=[s for s in self.samples if s not in held]),
            replace(self, name="held-out", samples=[s for s in self.samples if s in held]),
        )


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    classes: tuple[str, ...]
    splits: dict[str, Split]
    problems: list[Problem]
    label_files: list[Path]
    passed_over: list[Problem] = field(default_factory=list)  # files that were not needed
    name: str = ""  # as the user gave it
    unlabelled: frozenset[int] = frozenset()  # as in each of its samples

    def __repr__(self) -> str:
        splits = ", ".join(f"{name}={len(split.samples)}" for name, split in self.splits.items())
        return f"Dataset({self.name!r}, {self.format}, classes={len(self.classes)}, {splits})"

    def samples(self) -> list[Sample]:
        return [sample for split in self.splits.values() for sample in split.samples]

    def boxes_by_class(self) -> Array:
        return np.sum([split.boxes_by_class() for split in self.splits.values()], axis=0)

    def split(self, name: str | None = None) -> Split:
        """The split of that name; by default `val`, else `test`, else the only one."""
        for candidate in (
            [{"valid": "val"}.get(name, name)] if name else ["val", "test", *self.splits]
        ):
            if candidate in self.splits:
                return self.splits[candidate]
        raise UserError(f"{self.name} has no split '{name}'. It has: {', '.join(self.splits)}.")

    def training(self) -> Split:
        """The split to train on: `train`, or the only one."""
        return self.split(None if len(self.splits) == 1 else "train")

    def validation(self) -> Split | None:
        """`val`, else `test`, if it has labels and is not the split being trained on."""
        others = [self.splits.get(name) for name in ("val", "test") if len(self.splits) > 1]
        return next((split for split in others if split and split.boxes()), None)

    def name_of(self, sample: Sample) -> str:
        """A name that stays the same when the data set is moved."""
        path = Path(sample.path)
        return printable(
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name
        )


def input_scale(picture: Size, geometry: Geometry, tile: int | None = None) -> Array:
    """Input pixels for each of a picture's, across and down: of the whole, or in one of its tiles."""
    height, width = picture
    if tile:
        height, width = map(min, picture, geometry.tile(tile))
    return np.divide(geometry.resized(height, width)[::-1], (width, height))


def resized_objects(
    samples: list[Sample], size: Size, fit: Fit = "stretch", tile: int | None = None
) -> Array:
    """[n, 2]: every object's width and height, once its picture or tile is fitted to `size`."""
    boxes = np.concatenate([sample.objects["box"] for sample in samples])
    geometry, counts = Geometry(size, fit), [len(sample.objects) for sample in samples]
    scales = [input_scale(sample.size, geometry, tile) for sample in samples]
    return (boxes[:, 2:] - boxes[:, :2]) * np.repeat(scales, counts, axis=0)
