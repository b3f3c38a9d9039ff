"""Where a YOLO data set keeps its class names and its splits."""

import os
from pathlib import Path
from typing import Any

from ppcommon.data.labels import class_names
from ppcommon.data.listing import Listing
from ppcommon.errors import UserError
from ppcommon.text import read_lines, read_text, read_yaml

DESCRIPTIONS = (".yaml", ".yml", ".data", ".names")
_SPLITS = {"train": "train", "val": "val", "valid": "val", "test": "test"}


def describes(path: Path) -> bool:
    return path.name.lower() == "classes.txt" or path.stem.lower() in _SPLITS


def rooted(listing: Listing) -> Listing:
    """Ultralytics' YAML may lie elsewhere, and name the data set's folder as `path`."""
    if listing.given.suffix.lower() in (".yaml", ".yml") and listing.given.is_file():
        folder = listing.root / str(description(listing).get("path") or ".")
        if folder.is_dir():
            return listing.moved_to(Path(os.path.normpath(folder)))
    return listing


def description(listing: Listing) -> dict[str, Any]:
    """The content of `data.yaml`, or nothing."""
    files = [file for file in listing.offered(".yaml", ".yml") if "names" in read_text(file)]
    files = [file for file in files if len(file.parts) == min(len(other.parts) for other in files)]
    if len(files) > 1:
        raise UserError(
            f"{listing.given} has several descriptions. Give one of them: {', '.join(map(str, files))}"
        )
    content = read_yaml(files[0]) if files else {}
    if not isinstance(content, dict):
        raise UserError(f"{files[0]}: expected `names` and the splits' folders.")
    return content


def names(listing: Listing, content: dict[str, Any]) -> list[str]:
    given = content.get("names")
    if isinstance(given, dict):
        given = [given.get(str(index)) for index in range(len(given))]
    if given is not None:
        if not isinstance(given, list) or not all(
            isinstance(name, str) and name.strip() for name in given
        ):
            raise UserError(
                f"{listing.given}: `names` is a list of names, or names by number from 0."
            )
        if str(content.get("nc", len(given))).removesuffix(".0") != str(len(given)):
            raise UserError(
                f"{listing.given}: `nc` is {content['nc']}, but there are {len(given)} names."
            )
        return class_names(given)
    inside = listing.beside(".names", ".labels", f"{os.sep}classes.txt")
    files = inside or [
        *listing.root.parent.glob("*.names"),
        *listing.root.parent.glob("classes.txt"),
    ]
    if not files:
        raise UserError(
            f"{listing.root} has YOLO labels but no class names. Add classes.txt, with one name a line."
        )
    lists = [class_names(file) for file in files]
    for file, other in zip(files, lists, strict=True):
        if other != lists[0]:
            raise UserError(f"{files[0]} and {file} list different classes.")
    return lists[0]


def declared_splits(listing: Listing, content: dict[str, Any]) -> dict[str, list[str]]:
    """Each picture's splits, by the YAML's entries or Darknet's lists. Empty if folders must tell."""
    splits: dict[str, list[str]] = {}
    for key, split in _SPLITS.items():
        entries = content.get(key) or ((listing.root / f"{key}.txt").is_file() and f"{key}.txt")
        if not entries or entries == "null":
            continue
        entries = entries if isinstance(entries, list) else [entries]
        pictures = [picture for entry in entries for picture in _pictures_of(str(entry), listing)]
        if not pictures and split != "test":
            return {}
        for picture in dict.fromkeys(pictures):
            splits.setdefault(picture, []).append(split)
    return splits


def _pictures_of(entry: str, listing: Listing) -> list[str]:
    """Paths are often from another machine, or one level off, so leading folders may be dropped."""
    parts = [part for part in entry.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    for start in range(len(parts)):
        path = listing.root.joinpath(*parts[start:])
        if path.is_dir():
            return [
                picture for picture in listing.pictures if picture.startswith(f"{path}{os.sep}")
            ]
        if path.is_file():
            return [picture for line in read_lines(path) if (picture := listing.locate(line, path))]
    return []
