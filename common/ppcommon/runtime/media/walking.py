"""The files below a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import OUTPUT_MARKER
from ppcommon.ledger import LEDGER

MAX_FILES = 20_000_000

# Why a path is skipped. The last two may hide input that the user wanted.
HIDDEN = "hidden"
OUR_OUTPUT = "written by our own commands"
SEEN_BEFORE = "another path to a folder that was already read"
UNREADABLE = "cannot be opened"

Skipped = Callable[[str, str], None]


def walk(folder: Path, skipped: Skipped = lambda path, reason: None) -> Iterator[str]:
    """Every file below `folder`, in a stable order. `skipped` is told of all else, and why."""
    seen: set[tuple[int, int | str]] = set()
    waiting, count = [str(folder)], 0
    while waiting:
        parent = waiting.pop()
        try:
            status = os.stat(parent)  # noqa: PTH116
            with os.scandir(parent) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError:
            skipped(parent, UNREADABLE)
            continue
        # Some of Windows' network and cloud drives number every file 0.
        identity = status.st_dev, status.st_ino or os.path.realpath(parent)
        if identity in seen:
            skipped(parent, SEEN_BEFORE)
            continue
        if seen and any(entry.name == OUTPUT_MARKER for entry in entries):
            skipped(parent, OUR_OUTPUT)
            continue
        seen.add(identity)
        count += len(entries)
        if count > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files.")
        folders: list[str] = []
        yield from _files_among(entries, folders, skipped)
        waiting += reversed(folders)


def _files_among(
    entries: list[os.DirEntry[str]], folders: list[str], skipped: Skipped
) -> Iterator[str]:
    for entry in entries:
        if entry.name in (LEDGER, OUTPUT_MARKER):  # our own records are no news to anyone
            continue
        if entry.name[0] == "." or entry.name == "__MACOSX":
            skipped(entry.path, HIDDEN)
            continue
        try:
            is_file, is_folder = entry.is_file(), entry.is_dir()
        except OSError:  # a link to itself
            is_file = is_folder = False
        if is_file:
            yield entry.path
        elif is_folder:
            folders.append(entry.path)
        else:  # a broken link, or a pipe, which would block its reader
            skipped(entry.path, UNREADABLE)
