"""Ultralytics' `data.yaml`: the classes' names, and the folders or lists of each split."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppcommon.data.labels import distinct
from ppcommon.data.listing import Listing, folder_of, folders_above, twin_folder
from ppcommon.data.naming import parts_of
from ppcommon.data.split_lists import lines_of
from ppcommon.errors import UserError
from ppcommon.text import MAX_YAML_BYTES, read_text, read_yaml

SUFFIXES = (".yaml", ".yml")

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NAMES_KEY = re.compile(r"""(^|[{,\r])[ \t]*["']?names["']?[ \t]*:""", re.MULTILINE)


@dataclass(frozen=True)
class Description:
    file: str
    base: Path  # the data set's folder
    classes: list[str]
    keypoints: bool
    sources: list[tuple[str, str, Path | None]]  # a split, what is written, and where that is


def read_description(file: str, *, chosen: bool = False) -> Description | None:
    """None if this YAML is about something else. `chosen` if the user gave this very file."""
    too_large = Path(file).stat().st_size > MAX_YAML_BYTES
    if too_large or not _NAMES_KEY.search(read_text(file, errors="replace")):
        return None
    content = read_yaml(file)
    if not isinstance(content, dict) or "names" not in content:
        return None
    stated = [
        (split, str(written))
        for key, split in _SPLITS.items()
        for written in _as_list(content.get(key))
        if written not in (None, "", "null", "~")
    ]
    own, path = Path(folder_of(file)), Path(str(content.get("path") or "."))
    base = Path(os.path.normpath(own / path))
    # A copied set's `path` still leads to its original.
    is_copy = path.is_absolute() and not chosen and any(_is_in(own, text) for _, text in stated)
    base = own if is_copy or not os.path.isdir(base) else base  # noqa: PTH112
    # Roboflow writes ../train for ./train. Its ../test is then not a neighbour's folder either.
    one_off = any(text.startswith("..") and _is_in(base, text) for _, text in stated)
    sources = [
        (
            split,
            text,
            _resolve("/".join(parts_of(text)) if one_off and text[0] == "." else text, base),
        )
        for split, text in stated
    ]
    return Description(file, base, _names(file, content), "kpt_shape" in content, sources)


def _is_in(folder: Path, written: str) -> bool:
    return os.path.exists(folder.joinpath(*parts_of(written)))  # noqa: PTH110  (never raises)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _names(file: str, content: dict[str, Any]) -> list[str]:
    given = content["names"]
    if isinstance(given, dict):
        given = [given.get(str(index)) for index in range(len(given))]
    if not isinstance(given, list) or not all(isinstance(n, str) and n.strip() for n in given):
        raise UserError(f"{file}: `names` is a list of names, or names by number from 0.")
    if str(content.get("nc", len(given))).removesuffix(".0") != str(len(given)):
        raise UserError(f"{file}: `nc` is {content['nc']}, but there are {len(given)} names.")
    return distinct(given, file)


def _resolve(written: str, base: Path) -> Path | None:
    """Paths are often from another machine, or one level off, so leading folders may be dropped."""
    parts, text = parts_of(written), written.replace("\\", "/")
    as_written = Path(os.path.normpath(base / text))
    inside = [base.joinpath(*parts[start:]) for start in range(len(parts))]
    # A copied set must not lead back to its original.
    if Path(text).is_absolute():
        choices = [*inside[:-1], as_written, *inside[-1:]]
    else:
        choices = [*inside[:1], as_written, *inside[1:]]
    return next(filter(os.path.exists, choices), None)


def listing_for(given: Path, images: Path | None) -> Listing:
    """The files of the data set, with those that its `data.yaml` names outside its folder."""
    if given.is_dir():
        listing = Listing(given, images)
        files = [file for file in listing.with_suffix(*SUFFIXES) if folder_of(file) == str(given)]
        descriptions = list(filter(None, map(read_description, files)))
    elif given.suffix.lower() in SUFFIXES and given.is_file():
        if (description := read_description(str(given), chosen=True)) is None:
            raise UserError(f"{given}: expected `names` and the splits' folders.")
        listing, descriptions = Listing(given, images, description.base), [description]
    else:
        return Listing(given, images, given.parent if given.suffix in (".data", ".names") else None)
    included = {str(listing.root)}
    for folder in sorted({each for found in descriptions[:1] for each in _folders_of(found)}):
        is_new = included.isdisjoint([str(folder), *folders_above(str(folder))])
        if is_new and not listing.root.is_relative_to(folder) and folder.is_dir():
            included.add(str(folder))
            listing.include(folder)
    return listing


def _folders_of(description: Description) -> list[Path]:
    folders: list[Path] = []
    for _, _, path in description.sources:
        if path and path.is_file():
            lines = [line for line in lines_of(str(path)) if line.startswith(("/", "../"))]
            stated = {line.rpartition("/")[0] for line in lines}
            folders += filter(None, (_resolve(folder, path.parent) for folder in stated if folder))
        elif path:
            folders.append(path)
    twins = [twin_folder(folder, "images", "labels") for folder in folders]
    return folders + [twin for twin in twins if twin]
