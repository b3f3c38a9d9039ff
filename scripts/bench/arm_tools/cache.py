"""Things that are made once, and kept in the user's cache folder for every checkout."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ppcommon.files import cache_folder


def home() -> Path:
    return cache_folder() / "arm"


def made_once(name: str, sources: list[object], make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled from these sources. A path among them counts by its content."""
    digest = hashlib.sha256()
    for source in sources:
        content = source.read_bytes() if isinstance(source, Path) else repr(source).encode()
        digest.update(hashlib.sha256(content).digest())
    folder = home() / name / digest.hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "ready").touch()
    return folder
