"""One picture, labelled more than once: the same labels in two forms, or two sets to choose from."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppcommon.data.dataset import Problem
from ppcommon.data.labels import Entry, Labels
from ppcommon.data.listing import Listing, folder_of, is_below
from ppcommon.data.repair import upright_boxes
from ppcommon.errors import UserError
from ppcommon.runtime.media.pictures import Header
from ppcommon.systems import as_typed, common_folder

CHOICE = "::"  # DATA::voc reads only that format

_TOLERANCE = 2.0  # pixels: converters round, and VOC counts from 1
_VAGUE = (None, "trainval")


class Claim(NamedTuple):
    format: str
    entry: Entry


def format_key(name: str) -> str:
    return name.lower().replace(" ", "-")


def merge(
    sets: dict[str, Labels], headers: dict[str, Header], listing: Listing
) -> tuple[list[Claim], list[Problem]]:
    """The entries to use, in order, and the files whose labels were outvoted by being empty."""
    kept: list[Claim] = []
    places: dict[str, list[int]] = defaultdict(list)  # each picture's, in `kept`
    problems = []
    for name, labels in sets.items():
        for entry in labels.entries:
            claim = Claim(name, entry)
            if entry.picture not in headers or entry.picture is None:
                continue
            earlier = places[entry.picture]
            place = next((i for i in earlier if _are_rivals(kept[i], claim)), None)
            if place is None:
                earlier.append(len(kept))
                kept.append(claim)
                continue
            first = kept[place].entry
            split = entry.split if first.split in _VAGUE and entry.split else first.split
            if first.source == entry.source:  # listed twice; repeated boxes are dropped later
                first.marks = (
                    first.marks + entry.marks if first.marks is not entry.marks else first.marks
                )
            elif bool(first.marks) != bool(entry.marks):
                empty, full = (entry, first) if first.marks else (first, entry)
                detail = f"{empty.name}: no objects here, so those of {full.source} are used"
                problems.append(Problem("empty labels", empty.source, detail))
                kept[place] = kept[place] if first.marks else claim
            elif not _same_objects(first, entry, headers[entry.picture]):
                raise UserError(_several(kept[place], claim, "boxes", sets, listing))
            if entry.split not in (*_VAGUE, split) and all(
                kept[i].entry.split != entry.split for i in earlier
            ):
                raise UserError(
                    _several(Claim(kept[place].format, first), claim, "splits", sets, listing)
                )
            kept[place].entry.split = split
    return kept, problems


def repeated_files(
    sets: dict[str, Labels], claims: list[Claim], outvoted: list[Problem]
) -> dict[str, None]:
    """The label files that only repeat what others say."""
    needed = {claim.entry.source for claim in claims} | {problem.file for problem in outvoted}
    pictures = {claim.entry.picture for claim in claims}
    entries = [entry for labels in sets.values() for entry in labels.entries]
    needed |= {entry.source for entry in entries if entry.picture not in pictures}
    return {entry.source: None for entry in entries if entry.source not in needed}


def _are_rivals(one: Claim, other: Claim) -> bool:
    """An owner may put a picture in two splits, which `check` reports."""
    splits = (one.entry.split, other.entry.split)
    return one.format != other.format or splits[0] == splits[1] or any(s in _VAGUE for s in splits)


def _same_objects(one: Entry, other: Entry, header: Header) -> bool:
    ours, theirs = (_by_label(entry, header) for entry in (one, other))
    return ours.keys() == theirs.keys() and all(
        _all_near(ours[label], theirs[label]) and _all_near(theirs[label], ours[label])
        for label in ours
    )


def _by_label(entry: Entry, header: Header) -> dict[str, set[tuple[float, ...]]]:
    height, width = header.size
    boxes: dict[str, set[tuple[float, ...]]] = defaultdict(set)
    for mark, (x1, y1, x2, y2) in zip(entry.marks, upright_boxes(entry, header), strict=True):
        (x1, x2), (y1, y2) = sorted((x1, x2)), sorted((y1, y2))
        box = (max(x1, 0), max(y1, 0), min(x2, width), min(y2, height))
        if box[0] < box[2] and box[1] < box[3]:
            boxes[mark.label].add(tuple(map(round, box)))
    return boxes


def _all_near(boxes: set[tuple[float, ...]], others: set[tuple[float, ...]]) -> bool:
    if not (unmatched := boxes - others):
        return True
    table = np.array(sorted(others))
    for box in unmatched:
        start, stop = np.searchsorted(table[:, 0], [box[0] - _TOLERANCE, box[0] + _TOLERANCE + 1])
        if not (np.abs(table[start:stop] - box).max(axis=1) <= _TOLERANCE).any():
            return False
    return True


def _several(one: Claim, other: Claim, what: str, sets: dict[str, Labels], listing: Listing) -> str:
    if one.format == other.format:
        pairs = ((one, other), (other, one))
        lines = [f"{one.format}: {_own_part(a.entry, b.entry, listing)}" for a, b in pairs]
    else:
        lines = [f"{name}: {choice_of(name, sets, listing)}" for name in sets]
    return (
        f"{listing.given} holds several sets of labels: {one.entry.source} and {other.entry.source} "
        f"give different {what} for {one.entry.picture}. Give one of them:"
        + "".join(f"\n  {line}" for line in lines)
    )


def choice_of(name: str, sets: dict[str, Labels], listing: Listing) -> str:
    """What to give as DATA to read one format's labels, and nothing else."""
    sources = {entry.source for entry in sets[name].entries}
    is_one_file = len(sources) == 1 and not sets[name].listed and name != "YOLO"
    if is_one_file and folder_of(source := min(sources)) == str(listing.root):
        return as_typed(source)
    return only_format(name, listing)


def only_format(name: str, listing: Listing) -> str:
    return as_typed(f"{listing.given}{CHOICE}{format_key(name)}")


def _own_part(entry: Entry, rival: Entry, listing: Listing) -> str:
    """The largest folder that has the one and not the other, or else the file."""
    shared = common_folder([entry.source, rival.source])
    part = str(Path(shared, *Path(entry.source).relative_to(shared).parts[:1]))
    has_pictures = is_below(entry.picture or "", folder_of(part) if part == entry.source else part)
    images = "" if has_pictures else f" --images {as_typed(str(listing.images or listing.root))}"
    return as_typed(part) + images
