"""The files of a data set, and which picture a label file means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ppcommon.data.labels import split_named
from ppcommon.errors import UserError
from ppcommon.runtime.media.pictures import SUFFIXES
from ppcommon.runtime.media.walking import walk

_PICTURE_FOLDER = re.compile(r"image|img|jpe?g|pic|photo|frame|train|val|test", re.IGNORECASE)


class Listing:
    def __init__(self, data: Path, images: Path | None = None) -> None:
        for path in (data, images):
            if path is not None and not path.exists():
                raise UserError(f"{path}: no such file or folder.")
        self.given = data
        self.root = data if data.is_dir() else data.parent
        self._images = images

    def moved_to(self, root: Path) -> "Listing":
        """The same annotation file, over the files of another folder."""
        if root == self.root:
            return self
        moved = Listing(self.given, self._images)
        moved.root = root
        return moved

    @cached_property
    def _files(self) -> list[str]:
        return list(walk(self.root))

    def beside(self, *suffixes: str) -> list[Path]:
        """The files of these kinds in or below the data set's folder."""
        return [Path(file) for file in self._files if file.lower().endswith(suffixes)]

    def offered(self, *suffixes: str) -> list[Path]:
        """The candidates for label files: the one that the user named, or else the folder's."""
        if self.given.is_dir():
            return self.beside(*suffixes)
        return [self.given] if self.given.suffix.lower() in suffixes else []

    def split_of(self, path: Path, *, by_name: bool = False) -> str | None:
        """The split that a file's folders name; `by_name` lets the file's own name count."""
        folders = path.parent.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
        return split_named([*folders, path.stem] if by_name else folders)

    @cached_property
    def pictures(self) -> list[str]:
        """Those under `--images`; else those in the folder; else those in likely folders beside it."""
        found = _pictures_among(walk(self._images) if self._images else self._files)
        if not found and not self._images:
            for sibling in sorted(self.root.parent.iterdir()):
                if sibling.is_dir() and _PICTURE_FOLDER.search(sibling.name):
                    found += _pictures_among(walk(sibling))
        return found

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for picture in self.pictures:
            index[stem_key(picture)].append(picture)
        return dict(index)

    def locate(self, name: str, source: Path) -> str | None:
        """The picture that the label file `source` calls `name`, with or without folders or suffix."""
        candidates = self._by_stem.get(stem_key(name), [])
        if len(candidates) <= 1:
            return candidates[0] if candidates else None
        ranked = sorted((self._closeness(path, name, source), path) for path in candidates)
        if ranked[-1][0] == ranked[-2][0]:
            raise UserError(
                f"{source}: '{name}' could be {ranked[-1][1]} or {ranked[-2][1]}. "
                "Remove one, or give the pictures' folder with --images."
            )
        return ranked[-1][1]

    def _closeness(self, picture: str, name: str, source: Path) -> tuple[int, ...]:
        path = Path(picture)
        stated = name.replace("\\", "/").split("/")
        same_ending = _in_common(path.parts[::-1], stated[::-1])
        same_split = self.split_of(path) == self.split_of(source, by_name=True)
        folders, source_folders = path.parent.parts, source.parent.parts
        shared = _in_common(folders, source_folders)
        mirrored = _in_common(folders[::-1], source_folders[::-1])
        named_in_source = any(folder in source.stem for folder in folders[shared:])
        # VOC keeps masks of the same names beside JPEGImages.
        in_pictures = any(_PICTURE_FOLDER.search(folder) for folder in folders[shared:])
        return (
            same_ending,
            shared,
            same_split,
            mirrored,
            named_in_source,
            -len(folders),
            in_pictures,
        )


def stem_key(name: str) -> str:
    """A picture's name without folders or suffix, the same on every operating system."""
    base = name.strip().replace("\\", "/").rpartition("/")[2]
    stem, dot, suffix = base.rpartition(".")
    return unicodedata.normalize(
        "NFC", stem if dot + suffix.lower() in SUFFIXES else base
    ).casefold()


def _pictures_among(files: Iterable[str]) -> list[str]:
    return [file for file in files if file[file.rfind(".") :].lower() in SUFFIXES]


def _in_common(a: Sequence[str], b: Sequence[str]) -> int:
    """How many leading parts are the same."""
    return next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
