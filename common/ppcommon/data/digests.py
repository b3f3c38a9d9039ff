"""Telling pictures and labels apart by what they hold, wherever they lie."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ppcommon.data.dataset import Sample
from ppcommon.progress import bar
from ppcommon.runtime.origin import digest
from ppcommon.threads import cores, map_ahead

_CHUNK = 64  # files for each task, which costs more than hashing a small one


@dataclass(frozen=True)
class Digests:
    """Reads each picture's file once."""

    _by_path: dict[str, str] = field(default_factory=dict, repr=False)

    def of(self, samples: Sequence[Sample]) -> list[str]:
        if new := list({sample.path for sample in samples if sample.path not in self._by_path}):
            self._learn(new)
        return [self._by_path[sample.path] for sample in samples]

    def _learn(self, new: list[str]) -> None:
        chunks = (new[start : start + _CHUNK] for start in range(0, len(new), _CHUNK))
        with bar("identifying", len(new), unit="picture", delay=1) as progress:
            for found in map_ahead(_read, chunks, cores(), 2 * cores()):
                self._by_path.update(found)
                progress.update(len(found))


def _read(paths: list[str]) -> dict[str, str]:
    return {path: digest(Path(path).read_bytes()) for path in paths}


def labels_digest(samples: Sequence[Sample]) -> str:
    total = hashlib.sha256()
    for sample in samples:
        total.update(len(sample.objects).to_bytes(4, "little"))
        for column in ("box", "class_id", "crowd", "difficult"):
            total.update(sample.objects[column].tobytes())
        if sample.unlabelled:
            total.update(str(sorted(sample.unlabelled)).encode())
    return total.hexdigest()
