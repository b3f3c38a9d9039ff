"""What a user should know about a data set before training on it."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.data import sizing
from ppcommon.data.dataset import Dataset, Problem, Sample, resized_objects
from ppcommon.data.digests import Digests
from ppcommon.data.reading import unreadable
from ppcommon.data.sets import as_one, shared_pictures, some_of, unlabelled_lines
from ppcommon.errors import UserError
from ppcommon.progress import bar, log
from ppcommon.runtime.media import drawing
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.text import printable
from ppcommon.threads import cores, map_ahead

NOT_BACKGROUND = "Such objects with no box are not taught as background there."

_THUMBNAIL = 400


@dataclass(frozen=True)
class Check:
    data: Dataset  # all the sets as one, without the pictures that cannot be decoded
    sets: Sequence[Dataset]
    size: Size

    def __repr__(self) -> str:
        """A few lines, however large the data is. `to_dict` has the rest."""
        data = self.data
        lines = [f"Check: {len(data.classes)} classes ({some_of(data.classes)})"]
        lines += [
            f"  {each.name}: {each.format}, {each.boxes_by_class().sum():,} boxes; "
            f"pictures: {_pictures_by_split(each)}"
            for each in self.sets
        ]
        problems = [f"{kind} ({len(found):,})" for kind, found in _by_kind(data.problems).items()]
        return "\n".join([*lines, f"  Problems: {some_of(problems) or 'none'}"])

    def object_sizes(self) -> Array:
        """Each object's shorter side, once its picture is fitted to the input's size."""
        return resized_objects(self._samples(), self.size).min(axis=1)

    def advice(self) -> list[str]:
        samples, lines = self._samples(), []
        height, width = sizing.typical_size(samples)
        if not 0.5 < (width / height) / (self.size[1] / self.size[0]) < 2:
            shaped = sizing.shown(sizing.shaped(samples, self.size))
            lines.append(
                f"Pictures are typically {width} wide and {height} high. --size {shaped} keeps their shape."
            )
        if larger := sizing.enlargement(samples, self.size, "stretch"):
            lines.append(larger.advice(self.size))
        return lines + unlabelled_lines(self.sets, NOT_BACKGROUND)

    def to_dict(self) -> dict[str, Any]:
        data, sizes = self.data, self.object_sizes()
        quantiles = (
            np.quantile(sizes, [0.05, 0.25, 0.5, 0.95]).round(1).tolist() if len(sizes) else []
        )
        return {
            "format": data.format,
            "images": len(self._samples()),
            "boxes": len(sizes),
            "classes": list(data.classes),
            "splits": _counts(data),
            "sets": [self._share_of(each) for each in self.sets],
            "input_size": list(self.size),
            "object_size_percentiles": dict(zip(("5", "25", "50", "95"), quantiles, strict=False)),
            "advice": self.advice(),
            "problems": [_plain(problem) for problem in data.problems],
            "passed_over": [_plain(problem) for problem in data.passed_over],
        }

    def sheet(self) -> Array:
        """Sixteen pictures from across the data set with their boxes, as BGR."""
        samples = self._samples()
        chosen = [samples[i] for i in np.unique(np.linspace(0, len(samples) - 1, 16).astype(int))]
        pictures = []
        for sample, picture in zip(chosen, map_ahead(_thumbnail, chosen, cores(), 16), strict=True):
            boxes = sample.objects["box"] * (_THUMBNAIL / max(sample.size))
            ids = sample.objects["class_id"]
            pictures.append(
                drawing.draw_boxes(picture, boxes, ids, [self.data.classes[i] for i in ids])
            )
        return drawing.sheet(pictures)

    def _samples(self) -> list[Sample]:
        return self.data.samples()

    def _share_of(self, data: Dataset) -> dict[str, Any]:
        pictures = len(data.samples())
        return {
            "data": data.name,
            "format": data.format,
            "images": pictures,
            "share": pictures / len(self._samples()),
            "boxes": int(data.boxes_by_class().sum()),
            "splits": _counts(data),
            "unlabelled": [data.classes[index] for index in sorted(data.unlabelled)],
        }


def _counts(data: Dataset) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "images": len(split.samples),
            "boxes": split.boxes(),
            "by_class": dict(zip(data.classes, split.boxes_by_class().tolist(), strict=True)),
        }
        for name, split in data.splits.items()
    }


def check(sets: Sequence[Dataset], size: Size) -> Check:
    sets = [decoded(data) for data in sets]
    whole = as_one(sets)
    problems = whole.problems + shared_pictures(sets, Digests())
    return Check(replace(whole, problems=problems), sets, size)


def decoded(data: Dataset, most_decoded: float = math.inf) -> Dataset:
    """Without the pictures that cannot be decoded. Above `most_decoded`, their headers have to do."""
    paths = list({sample.path: None for split in data.splits.values() for sample in split.samples})
    prints: dict[str, object] = {path: path for path in paths}
    if len(paths) <= most_decoded:
        with bar(
            "checking", len(paths), iterable=map_ahead(_fingerprint, paths, cores(), 64)
        ) as results:
            prints = dict(zip(paths, results, strict=True))
    broken = {path: result for path, result in prints.items() if isinstance(result, Problem)}
    kept = {
        name: [s for s in split.samples if s.path not in broken]
        for name, split in data.splits.items()
    }
    splits = {
        name: replace(data.splits[name], samples=samples)
        for name, samples in kept.items()
        if samples
    }
    if not splits:
        raise UserError(f"None of the pictures of {data.root} can be decoded.")
    first: dict[object, tuple[str, str]] = {}
    shared = []
    for name, samples in kept.items():
        for sample in samples:
            other, path = first.setdefault(prints[sample.path], (name, sample.path))
            if other != name:
                shared.append(
                    Problem(
                        "shared between splits", sample.path, f"in {name}, and in {other} as {path}"
                    )
                )
    return replace(data, splits=splits, problems=[*data.problems, *broken.values(), *shared])


def _plain(problem: Problem) -> dict[str, str]:
    return {
        "kind": problem.kind,
        "file": printable(problem.file),
        "detail": printable(problem.detail),
    }


def _thumbnail(sample: Sample) -> Array:
    return drawing.fit(read_picture(sample.path, (_THUMBNAIL // 2, _THUMBNAIL // 2))[0], _THUMBNAIL)


def _fingerprint(path: str) -> bytes | Problem:
    try:
        read_picture(path, (1, 1))
    except UserError as error:
        return unreadable(path, error)
    return hashlib.sha256(Path(path).read_bytes()).digest()


def _by_kind(problems: list[Problem]) -> dict[str, list[Problem]]:
    by_kind = defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    return by_kind


def problem_lines(problems: list[Problem], most: int) -> list[str]:
    lines = []
    for kind, found in _by_kind(problems).items():
        lines.append(f"{kind}: {len(found)}")
        lines += [printable(f"  {problem.file}: {problem.detail}") for problem in found[:most]]
        lines += [f"  and {len(found) - most} more"] if len(found) > most else []
    return lines


def passed_over_lines(data: Dataset) -> list[str]:
    """One line for each kind of file that was not needed."""
    lines = []
    for kind, found in _by_kind(data.passed_over).items():
        names = ", ".join(each.file.removeprefix(f"{data.root}{os.sep}") for each in found[:3])
        more = f" and {len(found) - 3:,} more" if len(found) > 3 else ""
        lines.append(printable(f"Passed over, {kind}: {names}{more}."))
    return lines


def _pictures_by_split(data: Dataset) -> str:
    return ", ".join(f"{name} {len(split.samples)}" for name, split in data.splits.items())


def announce(data: Dataset) -> None:
    classes = len(data.classes) - int((data.boxes_by_class()[list(data.unlabelled)] == 0).sum())
    log.info(
        "%s: %s, %d classes; pictures: %s.",
        *(printable(str(data.root)), data.format, classes, _pictures_by_split(data)),
    )
    for line in passed_over_lines(data):
        log.info("%s", line)
    for line in problem_lines(data.problems, 3):
        log.warning("%s", line)
