"""Telling label files from other files by a look inside, without parsing each one twice."""

import json
import mmap
import os
from functools import cache, cached_property

from ppcommon.data.formats.rows import rows_in

_START = 2**16


@cache
def _spelled(word: str, encoding: str) -> bytes:
    """Without the byte-order mark and outer zeros, a word matches in either byte order."""
    return word.encode(encoding)[len("".encode(encoding)) :].strip(b"\0")


class Peek:
    """Raises OSError if the file cannot be opened."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._data: bytes | mmap.mmap
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            self._data = file.read(_START)
            if len(self._data) == _START:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._encoding = json.detect_encoding(self._data[:4])

    def mentions(self, *words: str) -> bool:
        """Whether the file holds all of `words`."""
        return all(self._data.find(_spelled(word, self._encoding), 0) >= 0 for word in words)

    @cached_property
    def start(self) -> str:
        return self._data[:_START].decode(self._encoding, "replace")

    @cached_property
    def first_row(self) -> list[str]:
        """The fields of the first line that is not a title."""
        return next(rows_in(self.start[:4096]), (0, []))[1]

    def is_cut_short(self) -> bool:
        """Whether a JSON or XML file is empty, or stops before its last bracket."""
        end = self._data[-4096:].rstrip(b" \t\r\n\0")
        return not end.endswith((b"}", b"]", b">"))

    @property
    def name(self) -> str:
        return self.path.rpartition(os.sep)[2]
