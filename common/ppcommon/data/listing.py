"""The files of a data set, and the ledger of those that have been used."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ppcommon.data.naming import (
    PICTURE_SUFFIXES,
    beside_split,
    folded,
    own_words,
    parts_of,
    says_labels,
    says_pictures,
    split_named,
    stem_of,
    suffix_of,
)
from ppcommon.data.split_names import Place, SplitNames
from ppcommon.errors import UserError
from ppcommon.files import OUTPUT_MARKER
from ppcommon.ledger import recorded
from ppcommon.runtime.media.walking import walk
from ppcommon.runtime.prelabels import IMAGES, LEAST_SURE
from ppcommon.systems import common_folder

# Label Studio's, in all of its exports. A date is part of the picture's own name.
_UPLOAD_PREFIX = re.compile(r"(?!(19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")


def folder_of(path: str) -> str:
    folder = path.rpartition(os.sep)[0]
    return folder if folder and folder[1:] != ":" else folder + os.sep  # a root, or a drive's


def folders_above(path: str) -> Iterator[str]:
    """Nearest first."""
    while (folder := folder_of(path)) != path:
        yield folder
        path = folder


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


class Listing:
    """Paths are strings here: a `Path` for each of a million files would take most of the time."""

    def __init__(self, given: Path, images: Path | None = None, root: Path | None = None) -> None:
        for path in (given, images):
            if path is not None and not path.exists():
                raise UserError(f"{path}: no such file or folder.")
        self.given, self.images = given, images
        self.root = root or (given if given.is_dir() else given.parent)
        self.whole = given.is_dir() or root is not None  # else one label file was chosen
        self.skipped: dict[str, str] = {}  # paths, and why
        self.used: set[str] = set()
        self.drawn: list[str] = []
        self.files: list[str] = []
        self.not_splits: set[Place] = set()  # such as `test_tubes`
        self._base = str(self.root)
        self._pre_labels: set[str] = set()
        self._splits: dict[str, str | None] = {}
        self.include(self.root)

    def include(self, folder: Path) -> None:
        """Take in one more folder. All must be in before the pictures are asked for."""
        found = list(walk(folder, self.skipped.__setitem__))
        if (folder / OUTPUT_MARKER).exists():
            # Our commands draw on pictures, so only those that a user put in `images` are input.
            users = str(folder / "images")
            drawn = {file for file in _pictures_among(found) if not is_below(file, users)}
            self.drawn += sorted(drawn)
            found = [file for file in found if file not in drawn]
        self.files += found
        self._base = common_folder([self._base, folder])

    def include_pre_labels(self, folder: str) -> None:
        """Take in a folder of ours. Its name says nothing of the pictures' place or split."""
        del self.skipped[folder]
        self.include(Path(folder))
        self._pre_labels.add(folder)

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [file for file in self.files if file.lower().endswith(suffixes)]

    def folders(self, folder: str) -> list[str]:
        """The folders that lead to this one from the data set's own."""
        for ours in (folder, *folders_above(folder)) if self._pre_labels else ():
            if ours in self._pre_labels:
                folder = folder_of(ours) + folder[len(ours) :]
        if not is_below(folder + os.sep, self._base):
            outside = str(self.images or self.root.parent)
            if not is_below(folder + os.sep, outside):
                return []
            named = [Path(outside).name] if self.images and split_named([self.images.name]) else []
            return named + parts_of(folder[len(outside) :])
        return parts_of(folder[len(self._base) :])

    def split_of(self, file: str, *, by_name: bool = False) -> str | None:
        """The split that a file's folders name; `by_name` lets the file's own name count."""
        folder = folder_of(file)
        if folder not in self._splits:
            names = tuple(self.folders(folder))
            places = (names[:length] for length in range(len(names), 0, -1))
            self._splits[folder] = next(filter(None, map(self._split_at, places)), None)
        return (by_name and self._split_by_name(stem_of(file), folder)) or self._splits[folder]

    def _split_by_name(self, stem: str, folder: str) -> str | None:
        """A file may be named for its set and then its split, even alone: `lvis_v1_val.json`."""
        if beside_split(stem)[1]:
            return self._split_at((*self.folders(folder), stem))
        return split_named([stem])

    def _split_at(self, place: Place) -> str | None:
        split = split_named(place[-1:])
        if split and any(beside_split(place[-1])) and not self._split_names.is_split(place):
            self.not_splits.add(place)
            return None
        return split

    @cached_property
    def _split_names(self) -> SplitNames:
        def places(files: Iterable[str]) -> list[Place]:
            return [tuple(self.folders(folder)) for folder in set(map(folder_of, files))]

        tables = self.with_suffix(".json", ".xml", ".csv", ".tsv")
        named = [
            (*self.folders(folder_of(f)), stem_of(f)) for f in tables if split_named([stem_of(f)])
        ]
        return SplitNames(places(self.pictures), places(self.files) + named)

    @cached_property
    def pictures(self) -> list[str]:
        """Those under `--images`; else those in the folder; else those that lie beside it."""
        if self.images:
            # Pre-labels belong to their own copies of the pictures, which may have other names.
            copies = self.files if (self.root / OUTPUT_MARKER).exists() else []
            return _pictures_among(dict.fromkeys([*walk(self.images), *copies]))
        return _pictures_among(self.files) or self._pictures_beside()

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for picture in self.pictures:
            index[folded(stem_of(picture))].append(picture)
        return dict(index)

    def is_our_copy(self, picture: str) -> bool:
        """Whether `predict --labels` saved it beside its labels."""
        return folder_of(picture) in self._folders_of_copies and bool(recorded(Path(picture)))

    @cached_property
    def _folders_of_copies(self) -> set[str]:
        folders = map(Path, set(map(folder_of, self.pictures)))
        return {str(f) for f in folders if f.name == IMAGES and recorded(f.with_name(LEAST_SURE))}

    @cached_property
    def copied_stems(self) -> set[str]:
        return {folded(stem_of(each)) for each in filter(self.is_our_copy, self.pictures)}

    def has_picture_for(self, label_file: str) -> bool:
        """Whether any picture has this file's name: `a.jpg`, for `a.txt` or `a.jpg.txt`."""
        stem = folded(stem_of(label_file))
        doubled = suffix_of(stem) in PICTURE_SUFFIXES
        stems = [stem, stem_of(stem) if doubled else stem, *self.before_upload(stem)]
        return any(each in self.by_stem for each in stems)

    def before_upload(self, stem: str) -> list[str]:
        """What a picture may have been called before Label Studio renamed it."""
        if not (prefix := _UPLOAD_PREFIX.match(stem)):
            return []
        stem = stem[prefix.end() :]
        alike = self._by_upload_name.get(stem, [])
        return [stem, folded(unquote(stem)), *(alike if len(alike) == 1 else [])]

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        """An upload's spaces become underscores, and its punctuation is dropped."""
        index = defaultdict(list)
        for stem in self.by_stem:
            index[re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))].append(stem)
        return index

    def _pictures_beside(self) -> list[str]:
        twin = twin_folder(self.root, "labels", "images")
        if twin and twin.is_dir():
            return _pictures_among(walk(twin))
        try:
            neighbours = sorted(self.root.parent.iterdir())
        except OSError:
            return []
        found = []
        if (self.root / OUTPUT_MARKER).exists() or _says_only_labels(self.root.name):
            found = _pictures_among(str(path) for path in neighbours if path.name[0] != ".")
        for folder in neighbours:
            if self._may_hold_our_pictures(folder):
                files = list(walk(folder))
                # `train` with labels of its own is another data set.
                if says_pictures(folder.name) or not _has_own_labels(files):
                    found += _pictures_among(files)
        return found

    def _may_hold_our_pictures(self, folder: Path) -> bool:
        """`images` or `val2017`; `cats_images` only beside `cats_labels`."""
        if not (says_pictures(folder.name) or split_named([folder.name])):
            return False
        ours, theirs = own_words(self.root.name), own_words(folder.name)
        if split_named(ours) and split_named(theirs) not in (None, split_named(ours)):
            return False
        return (
            all(word in ours or word.isdigit() or split_named([word]) == word for word in theirs)
            and folder != self.root
            and os.access(folder, os.X_OK)
            and folder.is_dir()
            and not (folder / OUTPUT_MARKER).exists()
        )


def twin_folder(folder: Path, old: str, new: str) -> Path | None:
    """YOLO's rule: the same path, with its last `images` changed to `labels`, or the reverse."""
    parts = list(folder.parts)
    if old not in parts:
        return None
    parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _says_only_labels(name: str) -> bool:
    return says_labels(name) and not own_words(name)


def _pictures_among(files: Iterable[str]) -> list[str]:
    return [file for file in files if file[file.rfind(".") :].lower() in PICTURE_SUFFIXES]


def _has_own_labels(files: list[str]) -> bool:
    stems = set(map(stem_of, _pictures_among(files)))
    return any(
        suffix_of(file) in (".xml", ".txt", ".json")
        and (stem_of(file) in stems or says_labels(stem_of(file)))
        for file in files
    )
