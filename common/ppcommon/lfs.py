"""What a clone or a ZIP of a repository holds in the place of a file that Git LFS keeps."""

from contextlib import suppress
from pathlib import Path

from ppcommon.errors import UserError

_POINTER = b"version https://git-lfs."


def refuse_lfs_pointer(path: Path, shown_as: object = None) -> None:
    """A file that cannot be opened is left for its reader to report."""
    start = b""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(len(_POINTER))
    if start == _POINTER:
        raise UserError(
            f"{shown_as or path} is a Git LFS pointer, and not the file that it stands for. "
            "Run `git lfs pull` in its repository, or download the file itself."
        )
