"""Which file and function an address of the emulator's process belongs to."""

import bisect
import re
from pathlib import Path
from typing import NamedTuple

from .toolchain import call

_CLUTTER = re.compile(
    r"paddle::lite::|arm::math::|kernels::arm::|\(paddle::lite_api::\w+\)|\(anonymous namespace\)::|^void "
)


class _Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    file: str


class Symbols:
    def __init__(self, maps: str) -> None:
        """`maps` is the text of /proc/self/maps."""
        rows = re.findall(r"^(\w+)-(\w+) \S+ (\w+) \S+ \d+ +(/.*)$", maps, re.MULTILINE)
        self._mappings = [_Mapping(int(a, 16), int(b, 16), int(c, 16), d) for a, b, c, d in rows]
        self._functions: dict[str, list[tuple[int, str]]] = {}

    def place(self, address: int) -> tuple[str, int]:
        """The file, and the offset in it. Code that belongs to no file has an empty name."""
        index = bisect.bisect(self._mappings, address, key=lambda mapping: mapping.start)
        if not index or address >= (mapping := self._mappings[index - 1]).end:
            return "", 0
        return mapping.file, address - mapping.start + mapping.offset

    def function(self, address: int) -> str:
        """The file's name stands in where it has no symbols."""
        file, offset = self.place(address)
        if file not in self._functions:
            self._functions[file] = _functions_of(file) if Path(file).is_file() else []
        index = bisect.bisect(self._functions[file], offset, key=lambda function: function[0])
        if not index:
            return Path(file).name or "unknown"
        return _CLUTTER.sub("", self._functions[file][index - 1][1]).split("(")[0]


def _functions_of(file: str) -> list[tuple[int, str]]:
    """By their offsets in the file, which are not their addresses in a static program."""
    first_load = re.search(r"LOAD .* vaddr (\w+)", call("aarch64-linux-gnu-objdump", "-p", file))
    base = int(first_load[1], 16) if first_load else 0
    listing = call("aarch64-linux-gnu-nm", "--demangle", "--numeric-sort", "--defined-only", file)
    rows = re.findall(r"^(\w+) [tTwW] (.*)$", listing, re.MULTILINE)
    return [(int(address, 16) - base, name) for address, name in rows]
