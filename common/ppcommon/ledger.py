"""A folder's record of the files that we wrote there. It lies in the folder, and so moves with it.

Each line is a JSON list: a file's name, then the digests that its content may have. The last line
for a name holds. Lines are only added, so a kill can damage no more than the one being written.
"""

import contextlib
import hashlib
import json
import os
import threading
from functools import lru_cache
from pathlib import Path

from ppcommon.systems import replace_file

LEDGER = ".ppdetectors-written"
_DIGITS = 32
_SPARE_LINES = 10_000  # outdated ones that are put up with


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()[:_DIGITS]


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def recorded(path: Path) -> list[str] | None:
    """The digests that `path` has if it is as we left it. None if we never wrote it."""
    return _ledger_in(path.absolute().parent).get(path.name)


def record(path: Path, *digests: str) -> None:
    # In a shared folder the ledger may be another user's. Our file then counts as a user's.
    with contextlib.suppress(PermissionError):
        _ledger_in(path.absolute().parent).add(path.name, list(digests))


@lru_cache(maxsize=1024)
def _ledger_in(folder: Path) -> "_Ledger":
    return _Ledger(folder / LEDGER)


class _Ledger:
    """Reads only the lines that are new to it, so that n files cost n lines."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._forget()

    def get(self, name: str) -> list[str] | None:
        with self._lock:
            self._catch_up()
            return self._entries.get(name)

    def add(self, name: str, digests: list[str]) -> None:
        with self._lock:
            torn = self._catch_up()
            if self._entries.get(name) == digests:
                return
            if self._lines > 4 * len(self._entries) + _SPARE_LINES:
                self._shorten()
            with self._path.open("ab") as file:
                file.write(b"\n" * torn + _line(name, digests))

    def _forget(self) -> None:
        self._entries: dict[str, list[str]] = {}
        self._lines, self._start, self._last = 0, 0, b""  # of the last whole line that was read

    def _catch_up(self) -> bool:
        """Says whether the file ends in the middle of a line."""
        try:
            file = self._path.open("rb")
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            self._forget()
            return False
        with file:
            file.seek(self._start)
            if file.read(len(self._last)) != self._last:  # another file has taken its place
                self._forget()
                file.seek(0)
            for line in file:
                if not line.endswith(b"\n"):
                    return True
                self._start += len(self._last)
                self._lines, self._last = self._lines + 1, line
                with contextlib.suppress(ValueError, TypeError):  # a line that was cut short
                    name, *digests = json.loads(line)
                    self._entries[name] = digests
        return False

    def _shorten(self) -> None:
        """A line that another process adds just now is lost, which can only protect a file."""
        scratch = self._path.with_name(f"{LEDGER}.{os.getpid()}.partial")
        scratch.write_bytes(b"".join(_line(*entry) for entry in self._entries.items()))
        replace_file(scratch, self._path)
        self._forget()


def _line(name: str, digests: list[str]) -> bytes:
    return f"{json.dumps([name, *digests])}\n".encode()
