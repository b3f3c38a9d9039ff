"""What Windows does otherwise: drives, quoting, pipes, and files that are open elsewhere."""

import os
import shlex
import subprocess
import time
from collections.abc import Iterable
from os.path import commonpath, splitdrive
from pathlib import Path

WINDOWS = os.name == "nt"
# What writing to a process that has died raises.
DEAD_PIPE = OSError if WINDOWS else BrokenPipeError
_PAUSES = (0.02, 0.05, 0.1, 0.3, 0.5, 1.0)  # seconds


def common_folder(paths: Iterable[str | Path]) -> str:
    """Of those on the first one's drive, since two drives have no folder in common."""
    first, *others = map(str, paths)
    drive = splitdrive(first)[0].lower()
    return commonpath([first, *(each for each in others if splitdrive(each)[0].lower() == drive)])


def as_typed(*words: str) -> str:
    """For a user to paste into a terminal. Windows' knows no single quotes."""
    return subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)


def replace_file(source: Path, target: Path) -> None:
    """Windows refuses while either is open, as a new file is for a moment in a virus scanner."""
    for pause in _PAUSES if WINDOWS else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)
