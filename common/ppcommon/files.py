"""Writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

PathLike = str | os.PathLike[str]

OUTPUT_MARKER = ".ppdetectors-output"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: PathLike, value: Any) -> None:
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=1))


def fresh_folder(stem: Path) -> Path:
    """The first of `stem`, `stem-2`, `stem-3`… that does not exist yet."""
    folder, number = stem, 1
    while folder.exists():
        number += 1
        folder = stem.with_name(f"{stem.name}-{number}")
    return folder


def mark_as_output(folder: Path) -> None:
    """Create a folder whose files `walk` will not take for input when it lies inside the data."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARKER).touch()


def cache_folder() -> Path:
    """Where downloads and worker environments are kept."""
    return Path(os.environ.get("PPDETECTORS_CACHE") or platformdirs.user_cache_dir("ppdetectors"))
