"""From a folder or an annotation file to a checked Dataset."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from ppcommon.data.dataset import UNSPLIT, Dataset, Problem, Sample, Split
from ppcommon.data.formats import FORMATS
from ppcommon.data.formats.sniff import is_cut_short
from ppcommon.data.labels import Entry, Labels, split_named
from ppcommon.data.listing import Listing
from ppcommon.data.repair import objects_of
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.progress import bar
from ppcommon.runtime.media.pictures import SUFFIXES, Header, read_header, read_picture

MAX_CLASSES = 10_000
# These would break files of names, and terminals.
_BAD_NAME = re.compile(r"^$|[\x00-\x1f\x7f-\x9f]")


def read_dataset(data: PathLike, images: PathLike | None = None) -> Dataset:
    """Recognise the format, and read it in place. `images` is the pictures' folder, if elsewhere."""
    listing = Listing(_absolute(data), None if images is None else _absolute(images))
    name, labels = _read_labels(listing)
    entries = _settle_splits(labels.entries)
    _refuse_unusable(entries, listing)
    used = {mark.label for entry in entries for mark in entry.marks}
    classes = tuple(dict.fromkeys([*labels.classes, *sorted(used)]))
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{data} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    for label in filter(_BAD_NAME.search, classes):
        users = (e.source for e in entries if any(mark.label == label for mark in e.marks))
        raise UserError(
            f"{next(users, data)}: the class name {label!r} is empty or has a control character."
        )
    problems = [*labels.problems, *_case_twins(classes, entries), *_unlabelled(labels, listing)]
    splits = {
        split: Split(split, classes, samples, _category_ids(labels, split))
        for split, samples in _open_pictures(entries, classes, problems).items()
    }
    if not splits:
        raise UserError(f"None of the pictures of {data} can be read. {problems[-1].detail}")
    files = list({entry.source: None for entry in labels.entries})
    return Dataset(listing.root, name, classes, splits, problems, files)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100  (links are kept)


def _read_labels(listing: Listing) -> tuple[str, Labels]:
    found = {name: files for name, module in FORMATS.items() if (files := module.find(listing))}
    if len(found) > 1:
        sets = [f"{name}: {os.path.commonpath(files)}" for name, files in found.items()]
        raise UserError(_several(listing, sets))
    if found.keys() <= {"COCO", "CVAT"}:
        _refuse_damaged_splits(listing, [file for files in found.values() for file in files])
    if found:
        [(name, files)] = found.items()
        return name, FORMATS[name].read(files, listing)
    if listing.given.is_dir() and listing.beside(*SUFFIXES):
        entries = [Entry(Path(file), Path(file).name, file, None, []) for file in listing.pictures]
        return "unlabelled", Labels(entries)
    raise UserError(
        f"{listing.given}: no labels found. These formats are read: {', '.join(FORMATS)}."
    )


def _refuse_damaged_splits(listing: Listing, recognised: list[Path]) -> None:
    """A whole split's file that is too damaged to be recognised must not just go missing."""
    for file in [*listing.offered(".json"), *listing.offered(".xml")]:
        named = split_named([file.stem]) or re.search("annotations|instances", file.stem)
        if named and file not in recognised and is_cut_short(file):
            raise UserError(f"{file} is empty or cut short.")


def _several(listing: Listing, sets: list[str]) -> str:
    lines = "".join(f"\n  {line}" for line in sets)
    return f"{listing.given} holds several sets of labels. Give one of them:{lines}"


def _settle_splits(entries: list[Entry]) -> list[Entry]:
    """Leave only train, val and test; or, if none is named, one split of everything."""
    placed = {entry.picture for entry in entries if entry.split in ("train", "val")}
    named = any(entry.split for entry in entries)
    kept = [e for e in entries if e.split not in ("trainval", None) or e.picture not in placed]
    for entry in kept:
        if entry.split in ("trainval", None):
            entry.split = "train" if named else UNSPLIT
    return kept


def _refuse_unusable(entries: list[Entry], listing: Listing) -> None:
    if not any(entry.picture for entry in entries):
        example = f" (such as '{entries[0].name}')" if entries else ""
        raise UserError(
            f"None of the pictures that {listing.given} names{example} was found. "
            "Give their folder with --images."
        )
    sources: dict[tuple[str | None, str], Entry] = {}
    for entry in entries:
        first = sources.setdefault((entry.split, entry.picture), entry) if entry.picture else entry
        if first.source != entry.source:
            raise UserError(_several(listing, [str(first.source), str(entry.source)]))


def _case_twins(classes: tuple[str, ...], entries: list[Entry]) -> list[Problem]:
    spellings = Counter(name.casefold() for name in classes)
    twins = {name for name in classes if spellings[name.casefold()] > 1}
    found = (
        {(m.label, e.source) for e in entries for m in e.marks if m.label in twins} if twins else ()
    )
    return [
        Problem("names differ in case", str(source), f"'{label}' is kept as a class of its own")
        for label, source in sorted(found)
    ]


def _unlabelled(labels: Labels, listing: Listing) -> list[Problem]:
    """Pictures that lie among the labelled ones, but that no label mentions."""
    labelled = {entry.picture for entry in [*labels.entries, *labels.left_out] if entry.picture}
    folders = {picture.rpartition(os.sep)[0] for picture in labelled}
    return [
        Problem("no labels", picture, "left out")
        for picture in (listing.pictures if listing.given.is_dir() else [])
        if picture not in labelled and picture.rpartition(os.sep)[0] in folders
    ]


def _category_ids(labels: Labels, split: str) -> dict[str, int]:
    ids = labels.category_ids
    return ids.get(split) or ids.get(None) or ids.get("trainval") or {}


def _open_pictures(
    entries: list[Entry], classes: tuple[str, ...], problems: list[Problem]
) -> dict[str, list[Sample]]:
    class_ids = {name: index for index, name in enumerate(classes)}
    splits = defaultdict(list)
    with bar("reading", len(entries), unit="picture") as progress:
        for number, entry in enumerate(entries, 1):
            progress.update()
            if entry.picture is None:
                problems.append(
                    Problem("missing picture", str(entry.source), f"{entry.name}: left out")
                )
            elif header := _whole_header(entry.picture, problems):
                objects = objects_of(entry, header, class_ids, problems)
                image_id = number if entry.image_id is None else entry.image_id
                splits[str(entry.split)].append(
                    Sample(entry.picture, header.size, objects, image_id)
                )
    return {name: splits[name] for name in ("train", "val", "test", UNSPLIT) if name in splits}


def _whole_header(picture: str, problems: list[Problem]) -> Header | None:
    try:
        header = read_header(picture)
        if not header.ends_well:
            header = header._replace(size=read_picture(picture)[1])
    except UserError as error:
        problems.append(unreadable(picture, error))
        return None
    return header


def unreadable(picture: str, error: UserError) -> Problem:
    detail = str(error).removeprefix(f"{picture}: ").rstrip(".")
    return Problem("unreadable picture", picture, f"{detail}; left out")
