"""Several data sets, each read in place, and used as one."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ppcommon.data.class_choice import in_common_classes, renaming_for
from ppcommon.data.dataset import Dataset, Problem, Split
from ppcommon.data.digests import Digests
from ppcommon.data.reading import PicturesNotFound, read_dataset
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.systems import common_folder
from ppcommon.text import printable

Paths = PathLike | Sequence[PathLike]

SHARED = "shared between sets"
_MOST_NAMED = 8


def listed(data: Paths) -> list[PathLike]:
    return [data] if isinstance(data, str | os.PathLike) else list(data)


def read_sets(
    data: Paths,
    images: PathLike | None = None,
    classes: Sequence[str] | str | None = None,
    known: Collection[str] = (),
) -> list[Dataset]:
    """Each set, with the classes of them all. `known` are the classes of the model to score."""
    sets = read_each(data, images)
    return in_common_classes(sets, renaming_for(sets, classes, known))


def read_each(data: Paths, images: PathLike | None, among_several: bool = False) -> list[Dataset]:
    """Among several sets, `images` is for those whose own pictures are not found."""
    paths = listed(data)
    if not paths:
        raise UserError("Give at least one data set.")
    if len(paths) == 1 and not among_several:
        return [read_dataset(paths[0], images)]
    sets: dict[frozenset[Path], Dataset] = {}
    for path in paths:
        found = _with_pictures(path, images)
        first = sets.setdefault(
            frozenset(file.resolve() for file in found.label_files or [found.root]), found
        )
        if first is not found:
            raise UserError(f"{first.name} and {found.name} are the same data set. Give it once.")
    return list(sets.values())


def _with_pictures(path: PathLike, images: PathLike | None) -> Dataset:
    try:
        return read_dataset(path)
    except PicturesNotFound:
        if images is None:
            raise
    return read_dataset(path, images)


def joined(splits: Sequence[Split]) -> Split:
    """One split of those of several sets. It has category ids only if theirs can be told apart."""
    if len(splits) == 1:
        return splits[0]
    classes = splits[0].classes
    pairs = {pair for split in splits for pair in split.category_ids.items()}
    ids = dict(pairs)
    agree = len(pairs) == len(ids) == len(set(ids.values())) == len(classes)
    name = " + ".join(dict.fromkeys(split.name for split in splits))
    samples = [sample for split in splits for sample in split.samples]
    return Split(name, classes, samples, ids if agree else {})


def as_one(sets: Sequence[Dataset]) -> Dataset:
    """The sets' splits joined by name, for reporting on them."""
    if len(sets) == 1:
        return sets[0]
    names = dict.fromkeys(name for data in sets for name in data.splits)
    return Dataset(
        Path(common_folder(data.root for data in sets)),
        " + ".join(dict.fromkeys(data.format for data in sets)),
        sets[0].classes,
        {name: joined([d.splits[name] for d in sets if name in d.splits]) for name in names},
        [problem for data in sets for problem in data.problems],
        [file for data in sets for file in data.label_files],
        list(dict.fromkeys(problem for data in sets for problem in data.passed_over)),
        " + ".join(data.name for data in sets),
    )


def with_distinct_ids(split: Split, number: int) -> Split:
    """Two sets may both have a picture 17, so the second set's is `2/17`."""
    samples = [replace(each, image_id=f"{number}/{each.image_id}") for each in split.samples]
    return replace(split, samples=samples)


def shared_pictures(sets: Sequence[Dataset], digests: Digests) -> list[Problem]:
    """Each picture that an earlier set has too, whatever it is called there."""
    first: dict[str, tuple[Dataset, str, str]] = {}
    found = []
    for data in sets if len(sets) > 1 else ():
        for name, split in data.splits.items():
            for sample, digest in zip(split.samples, digests.of(split.samples), strict=True):
                other, where, path = first.setdefault(digest, (data, name, sample.path))
                if other is not data:
                    detail = f"in '{name}' of {data.name}, and '{where}' of {other.name} as {path}"
                    found.append(Problem(SHARED, sample.path, detail))
    return found


def unlabelled_lines(sets: Sequence[Dataset], consequence: str) -> list[str]:
    """A sentence for each set that does not label some class, or labels only a part of one."""
    lines = []
    for data in sets:
        counts, ids = data.boxes_by_class(), sorted(data.unlabelled)
        kinds = {
            "does not label": [data.classes[i] for i in ids if not counts[i]],
            "labels only a part of": [data.classes[i] for i in ids if counts[i]],
        }
        facts = [f"{verb} {some_of(names)}" for verb, names in kinds.items() if names]
        if facts:
            lines.append(printable(f"{data.name} {', and '.join(facts)}. {consequence}"))
    return lines


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
