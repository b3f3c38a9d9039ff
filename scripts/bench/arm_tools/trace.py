"""Summing what the plugin, blocks.c, wrote."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from .symbols import Symbols
from .work import Work, summed

# A Python that drives a runtime is not part of its work.
_INTERPRETER = re.compile("bin/python|_ctypes|libffi")
# Code that executes fewer instructions than this is not simulated, and gets half a cycle for each.
_HOT = 5000


class Trace:
    def __init__(
        self, folder: Path, cycles_of: Callable[[list[bytes]], dict[bytes, float]]
    ) -> None:
        self._symbols = Symbols((folder / "maps").read_text())
        lines = [line.split() for line in (folder / "blocks").read_text().splitlines()]
        self._addresses = [int(address, 16) for _, address, _ in lines]
        codes = [bytes.fromhex(code) for *_, code in lines]
        self._segments, numbers, self._runs = (
            np.fromfile(folder / "runs", np.int64).reshape(-1, 3).T
        )
        line_of = np.zeros(numbers.max(initial=0) + 1, int)
        line_of[[int(number, 16) for number, *_ in lines]] = range(len(lines))
        self._blocks = line_of[numbers]

        files = [self._symbols.place(address)[0] for address in self._addresses]
        counted = np.array([not _INTERPRETER.search(file) for file in files], int)
        self._sizes = counted * np.array([len(code) // 4 for code in codes], int)
        executed: Counter[bytes] = Counter()
        block_runs = np.bincount(self._blocks, self._runs, len(codes))
        for code, instructions in zip(codes, block_runs * self._sizes, strict=True):
            executed[code] += instructions
        hot = cycles_of([code for code, instructions in executed.items() if instructions > _HOT])
        self._cycles = counted * np.array([hot.get(code, len(code) / 8) for code in codes])

    def segments(self) -> dict[int, Work]:
        """By the number that the program marked each with."""
        return self._work_by(self._segments, self._runs)

    def functions(self, segments: Collection[int]) -> dict[str, Work]:
        runs = self._runs * np.isin(self._segments, list(segments))
        return summed(
            (self._symbols.function(self._addresses[block]), work)
            for block, work in self._work_by(self._blocks, runs).items()
            if work.instructions
        )

    def _work_by(self, keys: np.ndarray, runs: np.ndarray) -> dict[int, Work]:
        distinct, groups = np.unique(keys, return_inverse=True)
        instructions = np.bincount(groups, runs * self._sizes[self._blocks])
        cycles = np.bincount(groups, runs * self._cycles[self._blocks])
        rows = zip(distinct, instructions, cycles, strict=True)
        return {int(key): Work(int(count), float(estimate)) for key, count, estimate in rows}
