"""The files below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import OUTPUT_MARKER

MAX_FILES = 20_000_000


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
