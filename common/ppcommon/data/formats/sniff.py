"""Telling label files from other files by a word in them, without parsing each one twice."""

import json
import mmap
from pathlib import Path


def mentions(path: Path, *words: str) -> bool:
    """Whether the text file holds all of `words`."""
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        encoding = json.detect_encoding(data[:4])
        # Leaving out the byte-order mark and outer zeros makes the word match in either order.
        mark = len("".encode(encoding))
        return all(data.find(word.encode(encoding)[mark:].strip(b"\0")) >= 0 for word in words)


def with_damaged_neighbours(found: list[Path], files: list[Path], closing: str) -> list[Path]:
    """A file beside the labels that is empty or cut short is one of them, and must be named."""
    folders, known = {file.parent for file in found}, set(found)
    return [f for f in files if f in known or (f.parent in folders and not mentions(f, closing))]


def is_cut_short(path: Path) -> bool:
    """Whether a JSON or XML file is empty, or stops before its last bracket."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return not file.read().rstrip(b" \t\r\n\0").endswith((b"}", b"]", b">"))
