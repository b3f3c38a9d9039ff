"""Files that list the classes' names, and which labels each belongs to."""

import os
import re
from collections import defaultdict
from pathlib import Path

from ppcommon.data.dataset import Problem
from ppcommon.data.labels import Labels, composed, distinct, without_numbers
from ppcommon.data.listing import Listing, folder_of, folders_above
from ppcommon.errors import UserError
from ppcommon.text import read_lines, read_text

_FILE = re.compile(
    r"(.*[_-])?(class(es)?|labels?|categories)([_-]?(names?|list|map))?(\.txt){1,2}|names\.txt"
    r"|.*\.(names|labels|pbtxt)",
    re.IGNORECASE,
)
_NOT_CLASSES = ("__ignore__", "_background_", "__background__")  # LabelMe's
_MAX_BYTES = 2**20


def is_class_list(path: str) -> bool:
    return bool(_FILE.fullmatch(path.rpartition(os.sep)[2]))


def class_lists(listing: Listing, label_files: set[str]) -> dict[str, list[str]]:
    """The files, by folder."""
    lists = defaultdict(list)
    for file in listing.with_suffix(".txt", ".names", ".labels", ".pbtxt"):
        if file not in label_files and is_class_list(file):
            lists[folder_of(file)].append(file)
    return dict(lists)


def class_lists_in(folder: Path) -> list[str]:
    """For a folder outside the listing."""
    return [
        str(file)
        for file in sorted(folder.glob("*"))
        if is_class_list(str(file)) and file.is_file()
    ]


def read_class_list(path: str) -> list[str]:
    if path.endswith(".pbtxt"):  # TensorFlow's label map
        return _label_map(read_text(path, _MAX_BYTES))
    lines = [line.rstrip(",;") for line in read_lines(path, _MAX_BYTES)]
    if lines and lines[0].startswith("# label:"):  # CVAT's, with a colour after each name
        names = [line.partition(":")[0] for line in lines[1:]]
        return [name for name in names if name != "background"]
    if not any(lines):
        raise UserError(f"{path} lists no class names.")
    return distinct(without_numbers([line for line in lines if line], path), path)


def _label_map(text: str) -> list[str]:
    items = []
    for item in text.split("}"):
        id_, names = (
            re.search(r"\bid\s*:\s*(\d{1,9})", item),
            re.findall(r"name\s*:\s*(['\"])(.*?)\1", item),
        )
        if id_ and names:
            items.append((int(id_[1]), names[-1][1]))
    return [name for _, name in sorted(items)]


def _names_in(file: str) -> list[str]:
    try:
        return [composed(name) for name in read_class_list(file) if name not in _NOT_CLASSES]
    except UserError:  # labels that state their names can do without it
        return []


def _list_elsewhere(names: set[str], lists: dict[str, list[str]]) -> list[str]:
    """For labels with no list above them: the shortest that has all of their names."""
    listed = {file: _names_in(file) for files in lists.values() for file in files}
    whole = [file for file in listed if names.issubset(listed[file])]
    return sorted(whole, key=lambda file: len(listed[file]))[:1]


def order_classes(labels: Labels, lists: dict[str, list[str]], listing: Listing) -> None:
    """For labels that state names but no order: take the order of the nearest list of them."""
    if labels.classes or not lists:
        return
    used: dict[str, set[str]] = defaultdict(set)
    for entry in labels.entries:
        above = next((folder for folder in folders_above(entry.source) if folder in lists), "")
        used[above].update(mark.label for mark in entry.marks)
    for folder, names in used.items():
        for file in lists.get(folder) or _list_elsewhere(names, lists):
            listed = _names_in(file)
            if names.isdisjoint(listed):
                if listed and names and all(name.isdigit() for name in names):
                    detail = "the labels' classes are numbers, which are kept as their names"
                    labels.problems.append(Problem("class list not used", file, detail))
                    listing.used.add(file)
                continue
            listing.used.add(file)
            labels.classes += listed
            labels.problems += [
                Problem("unlisted class", file, f"'{name}' is kept, after the listed classes")
                for name in sorted(names.difference(listed))
            ]
