"""From what a user names to the files it stands for."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.runtime.media import pictures, video
from ppcommon.runtime.media.walking import walk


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
