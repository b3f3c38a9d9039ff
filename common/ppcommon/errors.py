"""The exception that means "the user can fix this"."""

import difflib
import importlib.util
from collections.abc import Iterable

from ppcommon.urls import without_secrets


class UserError(Exception):
    """A mistake in the input. The commands print its message and exit with status 2."""

    def __init__(self, message: object = "") -> None:
        # Any message may quote an argument, and any argument may be a misplaced URL.
        super().__init__(without_secrets(str(message)))


class CannotWrite(UserError, OSError):
    """A file's place is read-only, full, or taken by a user's file."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or lists them all."""
    names = list(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def require(extra: str, *modules: str) -> None:
    """Name the install line when a module of an extra is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UserError(
                f"This needs '{module}', which is not installed. "
                f'In the project\'s folder, run: pip install ".[{extra}]"'
            )
