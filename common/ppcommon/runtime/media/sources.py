"""From what a user names to the files it stands for."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.media import pictures, video, walking
from ppcommon.text import printable
from ppcommon.urls import is_url

_MEDIA = pictures.SUFFIXES | video.SUFFIXES
_EXAMPLES = 3


def expand(sources: Iterable[PathLike]) -> list[str]:
    """Files, folders and globs → pictures and videos. Cameras and URLs pass through."""
    found: list[str] = []
    for source in (os.fspath(each) for each in sources):
        found += _media_in(source) if _stands_for_many(source) else [source]
    return list(dict.fromkeys(found))


def _stands_for_many(source: str) -> bool:
    if is_url(source):
        return False
    return Path(source).is_dir() or (glob.has_magic(source) and not Path(source).exists())


def _media_in(source: str) -> list[str]:
    skipped: dict[str, list[str]] = defaultdict(list)

    def skip(path: str, reason: str) -> None:
        if reason != walking.HIDDEN:
            skipped[reason].append(path)

    if Path(source).is_dir():
        paths = list(walking.walk(Path(source), skip))
    else:
        paths = sorted(glob.glob(source, recursive=True))  # noqa: PTH207
    media = []
    for path in paths:
        suffix = Path(path).suffix.lower()
        if suffix in _MEDIA:
            media.append(path)
        elif suffix in pictures.UNREAD_FORMATS:
            skip(path, f"{pictures.UNREAD_FORMATS[suffix]} pictures are not read")
        elif not Path(path).is_dir():
            skip(path, f"'{suffix}' is no known kind of picture or video")
        elif "**" not in source:  # which goes into them
            skip(path, "folders that a glob matches are not entered")
    for reason, names in skipped.items():
        report_files("Skipped", names, reason)
    if not media:
        raise UserError(f"{source}: no pictures or videos there.")
    return media


def report_files(verb: str, names: list[str], reason: str) -> None:
    """One line for any number of files."""
    if names:
        more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
        log.warning("%s", printable(f"{verb} {', '.join(names[:_EXAMPLES])}{more}: {reason}."))
