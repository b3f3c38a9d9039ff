"""The search's files, each with a version: candidates, latency tables and the probes' index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from ppcommon.files import PathLike, write_json
from ppcommon.text import read_json
from ppcommon.versions import Versions, exactly

T = TypeVar("T")


@dataclass(frozen=True)
class StoredFile(Generic[T]):
    """A JSON object with a "version". A file without one is of version 1."""

    versions: Versions
    kind: type[T]
    key: str | None = None  # that a list is stored under

    def read(self, path: Path) -> T:
        tree: Any = read_json(path, object)
        version = tree.pop("version", 1) if isinstance(tree, dict) else 1
        tree = self.versions.upgraded(tree, version, path)
        if self.key is None:
            return exactly(tree, self.kind, path)
        wrapper = msgspec.defstruct("File", [(self.key, self.kind)])
        return msgspec.structs.astuple(exactly(tree, wrapper, path))[0]

    def write(self, path: PathLike, value: T) -> None:
        tree = msgspec.to_builtins(value)
        content = tree if self.key is None else {self.key: tree}
        write_json(path, {"version": self.versions.newest, **content})
