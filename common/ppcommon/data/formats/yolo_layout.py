"""Which class names and which splits hold for each folder of YOLO labels."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ppcommon.data.class_lists import class_lists, class_lists_in, read_class_list
from ppcommon.data.dataset import Problem
from ppcommon.data.formats.yolo_yaml import SUFFIXES, Description, read_description
from ppcommon.data.labels import Entry, Labels
from ppcommon.data.listing import Listing, folder_of, folders_above, is_below
from ppcommon.data.naming import own_words, parts_of, split_named
from ppcommon.data.pairing import Pairing
from ppcommon.data.split_lists import entries_of, record
from ppcommon.errors import UserError
from ppcommon.ledger import recorded
from ppcommon.text import read_text

_DARKNET_NAMES = re.compile(r"^[ \t]*names[ \t]*=[ \t]*(.*\S)", re.MULTILINE)


class Names(NamedTuple):
    file: str
    classes: list[str]
    keypoints: bool | None = None  # a plain list of names does not say


class Layout:
    """Pairs the entries with their pictures, and notes in `labels` the splits that YAMLs declare."""

    def __init__(self, listing: Listing, labels: Labels) -> None:
        self._listing, self._labels = listing, labels
        self._pairing = Pairing(listing)
        self._pairing.pair(labels.entries)
        self._lists = class_lists(listing, {entry.source for entry in labels.entries})
        self._names: dict[tuple[str, str], Names] = {}
        self._read: dict[str, Names] = {}
        self._sources: list[list[str]] = []  # the pictures of each folder or list that is declared
        self._declared_by: dict[str, Description] = {}
        self._below: dict[str, list[str]] = defaultdict(list)
        self._descriptions = self._find_descriptions()
        if self._descriptions:
            for picture in listing.pictures:
                for folder in folders_above(picture):
                    self._below[folder].append(picture)
        self._chosen = (
            self._descriptions.get(folder_of(str(listing.given)))
            if listing.given.is_file()
            else None
        )
        for description in self._descriptions.values():
            self._declare(description)
        self._set_apart_other_sets()

    def _find_descriptions(self) -> dict[str, Description]:
        given = str(self._listing.given)
        files = (
            [given] if given.lower().endswith(SUFFIXES) else self._listing.with_suffix(*SUFFIXES)
        )
        found: dict[str, Description] = {}
        for description in filter(None, (read_description(f, chosen=f == given) for f in files)):
            first = found.setdefault(folder_of(description.file), description)
            if (first.classes, first.sources) != (description.classes, description.sources):
                raise UserError(
                    f"{given} has several descriptions. Give one of them: {first.file}, {description.file}"
                )
            self._listing.used.add(description.file)
        return found

    def _declare(self, description: Description) -> None:
        splits_of: dict[str, list[str]] = {}
        complete = True
        for split, written, path in description.sources:
            if path and path.is_file():
                lines = entries_of(str(path), split)
                self._pairing.pair(lines)
                self._listing.used.add(str(path))
                self._labels.lists_read.add(str(path))
            else:
                below = self._below.get(str(path), [])
                lines = [Entry(description.file, each, split, [], picture=each) for each in below]
            record(lines, splits_of, self._labels)
            self._sources.append([line.picture for line in lines if line.picture])
            if not self._sources[-1] and split != "test" and not self._listing.images:
                detail = f"`{split}` is {written}, which has no pictures"
                self._labels.problems.append(Problem("split not found", description.file, detail))
            complete = complete and bool(self._sources[-1] or split == "test")
        for picture in splits_of:
            self._declared_by.setdefault(picture, description)
        if splits_of and complete:  # otherwise the folders' names must tell
            self._labels.listed[folder_of(description.file)] = splits_of

    def _set_apart_other_sets(self) -> None:
        """A YAML's splits cover the labels that it names, and not a set with names of its own."""
        listed = self._labels.listed
        if not listed:
            return
        sources = [(entry.source, entry.picture or "") for entry in self._labels.entries]
        for file, picture in sources + [(picture, picture) for picture in self._declared_by]:
            description = self._declared_by.get(picture)
            if description and folder_of(description.file) in listed:
                listed[folder_of(file)] = listed[folder_of(description.file)]
        for folder in {folder_of(source) for source, _ in sources} - listed.keys():
            nearest = self._nearest(folder)
            if nearest and nearest not in self._descriptions and not self._chosen:
                listed.setdefault(nearest, {})

    def _nearest(self, folder: str) -> str | None:
        """The nearest folder, from this one up, that has names."""
        places = (folder, *folders_above(folder))
        return next((f for f in places if f in self._descriptions or f in self._lists), None)

    def names_for(self, entry: Entry) -> Names | None:
        """None for labels that the chosen YAML leaves out, and that are therefore not read."""
        declaring = self._declared_by.get(entry.picture or "")
        if self._chosen and self._labels.listed and not declaring:
            return None
        key = (folder_of(entry.source), declaring.file if declaring else "")
        if key not in self._names:
            self._names[key] = self._choose_names(key[0], declaring or self._chosen)
        return self._names[key]

    def _choose_names(self, folder: str, declaring: Description | None) -> Names:
        nearest = self._nearest(folder)
        description = declaring or self._descriptions.get(nearest or "")
        if description is None:
            return self._agreed(self._copies(nearest) if nearest else self._lists_elsewhere(folder))
        names = Names(description.file, description.classes, description.keypoints)
        for file in self._lists.get(nearest or "", []):
            if _agree(self._list(file), names):
                continue
            if not self._chosen and is_below(folder_of(file), folder_of(description.file)):
                raise UserError(
                    f"{description.file} and {file} give different names to the labels in {folder}. "
                    f"Remove the wrong one, or give {description.file} to use its names."
                )
            detail = f"those of {description.file} are used"
            self._labels.problems.append(Problem("other class names", file, detail))
        return names

    def _copies(self, folder: str) -> list[str]:
        """`predict` writes a list for each labelling tool, and a tool changes only its own."""
        files = self._lists[folder]
        if not any(recorded(Path(file)) for file in files):
            return files
        for parent in folders_above(folder):
            files = files + [f for f in self._lists.get(parent, []) if recorded(Path(f))]
            if Path(parent, "labels").is_dir():
                break
        return files

    def _lists_elsewhere(self, folder: str) -> list[str]:
        """For labels with no names above them: those of another split, or of no labels at all."""
        if files := self._lists_by_part.get(self._part(folder)) or self._spare_lists:
            return files
        raise UserError(
            f"{folder} has YOLO labels but no class names. Add classes.txt, with one name a line."
        )

    @cached_property
    def _lists_by_part(self) -> dict[tuple[str, ...], list[str]]:
        return {self._part(folder): files for folder, files in self._lists.items()}

    def _part(self, folder: str) -> tuple[str, ...]:
        words = (word for name in self._listing.folders(folder) for word in own_words(name))
        return tuple(word for word in words if not split_named([word]))

    @cached_property
    def _spare_lists(self) -> list[str]:
        owned = set(map(self._nearest, {folder_of(e.source) for e in self._labels.entries}))
        files = [f for folder, files in self._lists.items() if folder not in owned for f in files]
        files += [each.file for folder, each in self._descriptions.items() if folder not in owned]
        if files or owned != {None}:
            return files
        # DATA may be `train` or `labels/train` of a larger set.
        parent = self._listing.root.parent
        is_inner = all(split_named([word]) for word in own_words(parent.name))
        return files_of_names_in(parent) or (files_of_names_in(parent.parent) if is_inner else [])

    def _list(self, file: str) -> Names:
        if file not in self._read:
            self._read[file] = read_names(file)
            self._listing.used.add(file)
        return self._read[file]

    @cached_property
    def _darknet_names(self) -> set[str]:
        """Darknet's folder holds many lists of names, and a `.data` file says which is meant."""
        given = str(self._listing.given)
        files = self._listing.with_suffix(".data")
        files = [given] if given in files else files
        small = [file for file in files if Path(file).stat().st_size < 2**16]
        texts = (read_text(file, errors="replace") for file in small)
        paths = (path for text in texts for path in _DARKNET_NAMES.findall(text))
        return {name for path in paths for name in parts_of(path)[-1:]}

    def _agreed(self, files: list[str]) -> Names:
        named = [file for file in files if Path(file).name in self._darknet_names]
        lists = [
            self._list(f) for f in files if not named or f in named or not f.endswith(".names")
        ]
        longest = max(lists, key=lambda names: len(names.classes))
        for other in lists:
            if not _agree(other, longest):
                raise UserError(f"{longest.file} and {other.file} list different classes.")
        return longest

    def classes(self) -> list[str]:
        lists = {names.file: names.classes for names in self._names.values()}
        return list(dict.fromkeys(name for classes in lists.values() for name in classes))

    def pictures_of_labelled_splits(self, labelled: set[str]) -> set[str]:
        """A declared folder with no label file at all is unlabelled, not background."""
        return {
            p for pictures in self._sources if not labelled.isdisjoint(pictures) for p in pictures
        }


def read_names(file: str) -> Names:
    if Path(file).suffix.lower() in SUFFIXES and (found := read_description(file)):
        return Names(file, found.classes, found.keypoints)
    return Names(file, read_class_list(file))


def files_of_names_in(folder: Path) -> list[str]:
    yamls = [
        str(file) for suffix in SUFFIXES for file in folder.glob(f"*{suffix}") if file.is_file()
    ]
    return [file for file in yamls if read_description(file)] or class_lists_in(folder)


def _agree(one: Names, other: Names) -> bool:
    """Labelling tools add names at the end, so an older list is the start of a newer one."""
    return all(a == b for a, b in zip(one.classes, other.classes, strict=False))
