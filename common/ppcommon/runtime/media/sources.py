"""From what a user names to the files it stands for."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.runtime.media import pictures, video

MAX_FILES = 20_000_000
OUTPUT_MARKER = ".ppdetectors-output"


def walk(folder: Path) -> Iterator[str]:
    """Every file below `folder` in a stable order, but for hidden ones and our own outputs."""
    seen: set[tuple[int, int]] = set()
    count = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        status = Path(parent).stat()
        visited = (status.st_dev, status.st_ino) in seen
        if visited or (OUTPUT_MARKER in files and seen):
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        count += len(files)
        if count > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files.")
        yield from (
            f"{parent.rstrip(os.sep)}{os.sep}{name}" for name in sorted(files) if name[0] != "."
        )


def mark_as_output(folder: Path) -> None:
    """Create a folder whose files `walk` will not take for input when it lies inside the data."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARKER).touch()


def expand(sources: Iterable[PathLike]) -> list[str]:
    """Files, folders and globs → pictures and videos. A camera's number passes through."""
    found: list[str] = []
    for source in (os.fspath(source) for source in sources):
        if Path(source).is_dir():
            matches = [file for file in walk(Path(source)) if _is_media(file)]
        elif Path(source).exists() or not glob.has_magic(source):
            matches = [source]
        else:
            matches = sorted(filter(_is_media, glob.glob(source, recursive=True)))  # noqa: PTH207
        if not matches:
            raise UserError(f"{source}: no pictures or videos there.")
        found += matches
    return list(dict.fromkeys(found))


def _is_media(file: str) -> bool:
    return Path(file).suffix.lower() in pictures.SUFFIXES | video.SUFFIXES
