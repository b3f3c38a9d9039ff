"""From a folder or an annotation file to a checked Dataset."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from ppcommon.data import ledger
from ppcommon.data.backgrounds import find_backgrounds
from ppcommon.data.class_lists import class_lists, order_classes
from ppcommon.data.dataset import UNSPLIT, Dataset, Problem, Sample, Split
from ppcommon.data.finding import find_labels
from ppcommon.data.formats import FORMATS
from ppcommon.data.formats.yolo_yaml import listing_for
from ppcommon.data.labels import Entry, Labels
from ppcommon.data.listing import Listing
from ppcommon.data.merging import CHOICE, format_key, merge, only_format, repeated_files
from ppcommon.data.pairing import Pairing, keep_sets_apart
from ppcommon.data.repair import objects_of
from ppcommon.data.split_lists import SplitLists
from ppcommon.errors import UserError, suggestion
from ppcommon.files import PathLike
from ppcommon.progress import bar
from ppcommon.runtime.media.pictures import Header, read_header, read_picture
from ppcommon.runtime.media.walking import OUR_OUTPUT
from ppcommon.text import printable

MAX_CLASSES = 10_000
UNLABELLED = "unlabelled"
# These would break files of names, and terminals.
BAD_NAME = re.compile(r"^$|[\x00-\x1f\x7f-\x9f]")


class PicturesNotFound(UserError):
    """The labels need `--images`."""


def read_dataset(data: PathLike, images: PathLike | None = None) -> Dataset:
    """Recognise the format, and read it in place. `images` is the pictures' folder, if elsewhere."""
    given, chosen = _path_and_format(data)
    ledger.refuse_archive(given)
    listing = listing_for(given, None if images is None else _absolute(images))
    problems: list[Problem] = []
    found = find_labels(listing) or _pre_labels(listing, problems)
    passed_over = _keep_chosen(found, chosen, listing)
    sets = _read_sets(found, listing) if found else _unlabelled(listing)
    _refuse_without_pictures(sets, listing)
    backgrounds = find_backgrounds(sets, [each.file for each in passed_over], listing)
    entries = [entry for labels in sets.values() for entry in labels.entries] + backgrounds
    headers = _open_pictures(entries, problems)
    claims, outvoted = merge(sets, headers, listing)
    if not claims:
        raise UserError(f"None of the pictures of {data} can be read. {problems[-1].detail}")
    repeats = repeated_files(sets, claims, outvoted)
    in_use = {name: sets[name] for name in sets if name in {claim.format for claim in claims}}
    kept = [claim.entry for claim in claims] + [e for e in backgrounds if e.picture in headers]
    if found:
        _split_by_pictures(kept, listing)
    classes = _classes(in_use, kept, listing)
    for labels in sets.values():
        problems += [
            each for each in labels.problems + _missing(labels) if each.file not in repeats
        ]
        passed_over += labels.passed_over
    problems += outvoted + _case_twins(classes, kept) + _not_splits(listing)
    splits = {
        split: Split(split, classes, samples, _category_ids(in_use, split))
        for split, samples in _samples(kept, headers, classes, problems).items()
    }
    passed_over += [Problem("the same labels in another form", file, "") for file in repeats]
    unused, not_needed = ledger.account(listing)
    ledger.refuse_lost_split(unused, splits, listing)
    files = [Path(file) for files in found.values() for file in files]
    return Dataset(
        *(listing.root, " and ".join(in_use), classes, splits),
        problems=problems + unused,
        label_files=files,
        passed_over=passed_over + not_needed,
        name=printable(os.fspath(data)),
    )


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100  (links are kept)


def _path_and_format(data: PathLike) -> tuple[Path, str | None]:
    path, mark, key = os.fspath(data).rpartition(CHOICE)
    if not mark or _absolute(data).exists():
        return _absolute(data), None
    names = {format_key(name): name for name in FORMATS}
    if format_key(key) not in names:
        raise UserError(f"{data}: there is no format '{key}'. {suggestion(key, names)}")
    return _absolute(path), names[format_key(key)]


def _pre_labels(listing: Listing, problems: list[Problem]) -> dict[str, list[str]]:
    """What `predict --labels` wrote inside a data set that has no other labels."""
    for folder, reason in list(listing.skipped.items()):
        if listing.whole and reason == OUR_OUTPUT and ledger.has_pre_labels(folder):
            listing.include_pre_labels(folder)
            detail = "written by `predict`, and read because there are no other labels"
            problems.append(Problem("pre-labels", folder, detail))
    return find_labels(listing) if problems else {}


def _keep_chosen(
    found: dict[str, list[str]], chosen: str | None, listing: Listing
) -> list[Problem]:
    """Drop from `found` the formats that the user did not choose, and list their files."""
    listing.used.update(file for files in found.values() for file in files)
    if chosen is None and listing.whole and listing.given.is_file():  # a YOLO set's description
        chosen = "YOLO" if "YOLO" in found else None
    if chosen is None:
        return []
    if chosen not in found:
        raise UserError(
            f"{listing.given} has no {chosen} labels. It has: {', '.join(found) or 'none'}."
        )
    others = [file for name in list(found) if name != chosen for file in found.pop(name)]
    return [Problem("labels that were not chosen", file, "") for file in others]


def _read_sets(found: dict[str, list[str]], listing: Listing) -> dict[str, Labels]:
    label_files, pairing = set(listing.used), Pairing(listing)
    lists, names = SplitLists(listing, pairing, label_files), class_lists(listing, label_files)
    sets = {}
    for name, files in found.items():
        try:
            labels = sets[name] = FORMATS[name].read(files, listing)
        except UserError as error:
            others = " or ".join(only_format(other, listing) for other in found if other != name)
            way_out = f"\nTo read the other labels without these, give {others}" if others else ""
            raise UserError(f"{error}{way_out}") from None
        labels.compose_accents()
        lists.rename(labels.entries)
        pairing.pair(labels.entries + labels.left_out)
        lists.apply(labels)
        order_classes(labels, names, listing)
    entries = [entry for labels in sets.values() for entry in labels.entries + labels.left_out]
    keep_sets_apart(entries)
    listing.used.update(entry.picture for entry in entries if entry.picture)
    return sets


def _unlabelled(listing: Listing) -> dict[str, Labels]:
    ledger.refuse_unread_labels(listing)
    listing.used.update(listing.pictures)
    entries = [Entry(file, file, None, [], picture=file) for file in listing.pictures]
    return {UNLABELLED: Labels(entries)}


def _refuse_without_pictures(sets: dict[str, Labels], listing: Listing) -> None:
    entries = [entry for labels in sets.values() for entry in labels.entries]
    if any(entry.picture for entry in entries):
        return
    if any(entry.embedded for entry in entries):
        raise PicturesNotFound(
            f"The pictures of {listing.given} are only inside the label files, as imageData. "
            "Put the pictures themselves beside them, or give their folder with --images."
        )
    reasons = [problem for labels in sets.values() for problem in labels.problems]
    if not entries:
        why = f" {reasons[0].file}: {reasons[0].detail}." if reasons else ""
        raise UserError(f"The labels of {listing.given} name no picture to use.{why}")
    raise PicturesNotFound(
        f"The pictures that {listing.given} names were not found (such as '{entries[0].name}': "
        f"{entries[0].not_found}). Give their folder with --images."
    )


def _open_pictures(entries: list[Entry], problems: list[Problem]) -> dict[str, Header]:
    pictures = dict.fromkeys(entry.picture for entry in entries if entry.picture)
    headers = {}
    for picture in bar("reading", len(pictures), unit="picture", iterable=pictures):
        try:
            header = read_header(picture)
            if not header.ends_well:
                header = header._replace(size=read_picture(picture)[1])
            headers[picture] = header
        except UserError as error:
            problems.append(unreadable(picture, error))
    return headers


def unreadable(picture: str, error: UserError) -> Problem:
    detail = str(error).removeprefix(f"{picture}: ").rstrip(".")
    return Problem("unreadable picture", picture, f"{detail}; left out")


def _missing(labels: Labels) -> list[Problem]:
    return [
        Problem(
            "missing picture",
            entry.source,
            f"{entry.name}: {'only inside the label file' if entry.embedded else entry.not_found}; left out",
        )
        for entry in labels.entries
        if entry.picture is None
    ]


def _split_by_pictures(entries: list[Entry], listing: Listing) -> None:
    """Labels that name no split take their picture's, unless nothing at all is split."""
    splits = [entry.split or listing.split_of(str(entry.picture)) for entry in entries]
    if len(set(splits)) > 1 or any(entry.split for entry in entries):
        for entry, split in zip(entries, splits, strict=True):
            entry.split = split


def _not_splits(listing: Listing) -> list[Problem]:
    detail = "its name says more than a split's. If it is one, call it train, val or test"
    return [
        Problem("not taken for a split", "/".join(p), detail) for p in sorted(listing.not_splits)
    ]


def _classes(sets: dict[str, Labels], entries: list[Entry], listing: Listing) -> tuple[str, ...]:
    declared = [name for labels in sets.values() for name in labels.classes]
    used = {mark.label for entry in entries for mark in entry.marks}
    classes = tuple(dict.fromkeys([*declared, *sorted(used)]))
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{listing.given} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}."
        )
    for label in filter(BAD_NAME.search, classes):
        users = (e.source for e in entries if any(mark.label == label for mark in e.marks))
        raise UserError(
            f"{next(users, listing.given)}: the class name {label!r} is empty or has a control character."
        )
    return classes


def _case_twins(classes: tuple[str, ...], entries: list[Entry]) -> list[Problem]:
    spellings = Counter(name.casefold() for name in classes)
    twins = {name for name in classes if spellings[name.casefold()] > 1}
    found = (
        {(m.label, e.source) for e in entries for m in e.marks if m.label in twins} if twins else ()
    )
    return [
        Problem("names differ in case", source, f"'{label}' is kept as a class of its own")
        for label, source in sorted(found)
    ]


def _category_ids(sets: dict[str, Labels], split: str) -> dict[str, int]:
    ids = next(iter(sets.values())).category_ids
    return ids.get(split) or ids.get(None) or ids.get("trainval") or {}


def _samples(
    entries: list[Entry],
    headers: dict[str, Header],
    classes: tuple[str, ...],
    problems: list[Problem],
) -> dict[str, list[Sample]]:
    """By split: only train, val and test; or, if none is named, one split of everything."""
    class_ids = {name: index for index, name in enumerate(classes)}
    placed = {entry.picture for entry in entries if entry.split in ("train", "val")}
    rest = "train" if any(entry.split for entry in entries) else UNSPLIT
    entries = [e for e in entries if e.split not in ("trainval", None) or e.picture not in placed]
    splits = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        header = headers[picture := str(entry.picture)]
        objects = objects_of(entry, header, class_ids, problems)
        image_id = number if entry.image_id is None else entry.image_id
        split = rest if entry.split in ("trainval", None) else str(entry.split)
        splits[split].append(Sample(picture, header.size, objects, image_id))
    return {name: splits[name] for name in ("train", "val", "test", UNSPLIT) if name in splits}
