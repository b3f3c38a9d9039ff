"""The owner's lists of each split's pictures: VOC's, CVAT's, PaddleX's and Darknet's."""

import os
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from ppcommon.data.dataset import Problem
from ppcommon.data.labels import Entry, Labels
from ppcommon.data.listing import Listing, folder_of, folders_above
from ppcommon.data.naming import (
    folded,
    list_split,
    list_subject,
    own_words,
    parts_of,
    says_labels,
    split_named,
    stem_of,
)
from ppcommon.data.pairing import Pairing
from ppcommon.text import read_text

_PICTURE_AND_LABELS = re.compile(r"(.+?\.\w{3,4})[\s,;]+(\S.*\.(?:xml|json|txt))", re.IGNORECASE)
_LABEL_FILE = re.compile(r"\.(xml|json|txt)$", re.IGNORECASE)
_OTHER_TASKS = ("segmentation", "layout", "action")  # VOC's, beside ImageSets/Main


def lines_of(path: str) -> list[str]:
    lines = read_text(path, errors="surrogateescape").splitlines()
    return [line for line in (line.strip(' \t",;') for line in lines) if line and line[0] != "#"]


def entries_of(path: str, split: str) -> list[Entry]:
    """A line names a picture, its label file, or (in PaddleDetection and PaddleX) both."""
    entries = []
    for line in lines_of(path):
        both = _PICTURE_AND_LABELS.fullmatch(line)
        entries.append(Entry(path, both[1] if both else _LABEL_FILE.sub("", line), split, []))
    return entries


def _lists_among(files: list[str]) -> list[str]:
    """Of one folder: the plain lists, or else one family such as `pets_train` and `pets_val`."""
    if plain := [file for file in files if list_split(stem_of(file))]:
        return plain
    stems = list(map(stem_of, files))
    splits = {split_named([stem]) for stem in stems}
    is_family = len(set(map(list_subject, stems))) == 1 and len(splits) == len(files) > 1
    return files if is_family else []


class SplitLists:
    def __init__(self, listing: Listing, pairing: Pairing, label_files: set[str]) -> None:
        self._listing, self._pairing = listing, pairing
        folders: dict[str, list[str]] = defaultdict(list)
        for file in listing.with_suffix(".txt", ".list") if listing.whole else []:
            if file not in label_files and split_named([stem_of(file)]):
                folders[folder_of(file)].append(file)
        self._files = [
            file
            for folder, files in folders.items()
            if stem_of(folder).lower() not in _OTHER_TASKS
            for file in _lists_among(files)
        ]

    def rename(self, entries: list[Entry]) -> None:
        """A line that gives a picture and its label file pairs them, whatever their names."""
        pictures = {}
        for file in self._files:
            for both in filter(None, map(_PICTURE_AND_LABELS.fullmatch, lines_of(file))):
                if folded(stem_of(both[1])) != folded(stem_of(both[2])):
                    pictures[str(Path(self._scope(file), *parts_of(both[2])))] = both[1]
        for entry in entries:
            if entry.source in pictures and not entry.picture:
                entry.name, entry.by_stem = pictures[entry.source], False

    def apply(self, labels: Labels) -> None:
        """Move the entries, which have their pictures, to the splits that list them."""
        listed = labels.listed | self._read(labels)
        if not listed:
            return
        # Many folders may share one table.
        tables = {id(table): table for table in listed.values()}
        named = {key: set().union(*table.values()) for key, table in tables.items()}
        for entries in (labels.entries, labels.assumed):
            placed = []
            for entry in entries:
                scope = next((f for f in folders_above(entry.source) if f in listed), None)
                is_own_file = entry.by_stem or entries is labels.assumed
                if scope is None or not entry.picture or (entry.split and not is_own_file):
                    placed.append(entry)
                elif splits := listed[scope].get(entry.picture):
                    placed += [msgspec.structs.replace(entry, split=split) for split in splits]
                elif _has_no_list(self._split_by_folders(entry), named[id(listed[scope])]):
                    placed.append(entry)
                elif entries is labels.entries:
                    labels.leave_out(entry, "in no split", "no list names it")
            entries[:] = placed
        labels.listed = listed

    def _split_by_folders(self, entry: Entry) -> str:
        return entry.split or self._listing.split_of(str(entry.picture)) or "train"

    def _read(self, labels: Labels) -> dict[str, dict[str, list[str]]]:
        files = [
            file
            for file in self._files
            if not labels.listed.get(self._scope(file)) and file not in labels.lists_read
        ]
        lines = {file: entries_of(file, str(split_named([stem_of(file)]))) for file in files}
        self._pairing.pair([entry for entries in lines.values() for entry in entries])
        listed: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for file, entries in lines.items():
            # With no picture in it, it is some other text, and is reported as such.
            if not entries or any(entry.picture for entry in entries):
                self._listing.used.add(file)
            if any(entry.picture for entry in entries):
                record(entries, listed[self._scope(file)], labels)
        return dict(listed)

    def _scope(self, file: str) -> str:
        """The folder whose labels a list covers: its own, or the one above `ImageSets/Main`."""
        folder = folder_of(file)
        while folder != str(self._listing.root) and folder != folder_of(folder):
            name = folder.rpartition(os.sep)[2]
            if own_words(name) or not says_labels(name):
                break
            folder = folder_of(folder)
        return folder


def record(lines: list[Entry], splits_of: dict[str, list[str]], labels: Labels) -> None:
    """Note the split of each line's picture."""
    for line in lines:
        if line.picture is None:
            detail = f"{line.name}: {line.not_found}"
            labels.problems.append(Problem("listed but missing", line.source, detail))
        elif line.split not in (splits := splits_of.setdefault(line.picture, [])):
            splits.append(str(line.split))


def _has_no_list(split: str, named: set[str]) -> bool:
    return split not in named and not (split in ("train", "val") and "trainval" in named)
