"""The YAML files of PaddleDetection and PaddleX that lie beside a detector's weights.

They are full of Python tags. The loader passes over those, and builds only lists, mappings
and text.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import yaml

from ppcommon.errors import UserError
from ppcommon.text import MAX_YAML_BYTES, BoundedLoader, read_text

T = TypeVar("T")

_WRITTEN_WITH_WEIGHTS = ("model", "infer_cfg", "inference")
# A folder may hold any YAML, and only a detector's config has to be readable.
_OF_A_CONFIG = re.compile(
    rb"_BASE_|_init_params|YOLOv3Head|anchor_masks|PicoHead|(Eval|Test)Reader"
)
_NOTHING = (None, "", "null", "~", "None")


@dataclass(frozen=True)
class Settings:
    """One file, over those that it names as `_BASE_`."""

    file: Path
    trees: dict[Path, Any]  # its own first

    def get(self, kind: Any, *keys: str) -> Any:
        """The first of these dotted keys that is stated, as a `kind`, or None."""
        for key in keys:
            for value in self.trees.values():
                for part in key.split("."):
                    value = value.get(part) if isinstance(value, dict) else None
                if value not in _NOTHING:
                    return msgspec.convert(value, kind, strict=False)
        return None


@dataclass(frozen=True)
class Stated(Generic[T]):
    value: T
    file: Path


@dataclass(frozen=True)
class Beside:
    weights: Path
    architectures: str  # a pattern for what those tools call this family's
    classes: int

    def stated(self, what: str, read: Callable[[Settings], T | None]) -> Stated[T] | None:
        """Files that belong to the weights by name come first. The others must agree."""
        for settings in self._own:
            with _reading(settings.file, what):
                if (value := read(settings)) is not None:
                    return Stated(value, settings.file)
        found: list[Stated[T]] = []
        for settings in self._others:
            with _reading(settings.file, what):
                if (value := read(settings)) is not None:
                    found.append(Stated(value, settings.file))
        if other := next((each for each in found if each.value != found[0].value), None):
            raise UserError(
                f"{found[0].file.name} and {other.file.name} state different {what} for "
                f"{self.weights}. Name the right one {self.weights.stem}.yml, or move the others away."
            )
        return found[0] if found else None

    @cached_property
    def _files(self) -> list[Path]:
        files = sorted(self.weights.parent.iterdir())
        return [
            file for file in files if file.suffix.lower() in (".yml", ".yaml") and file.is_file()
        ]

    @cached_property
    def _own(self) -> list[Settings]:
        stems = dict.fromkeys([self.weights.stem, *_WRITTEN_WITH_WEIGHTS])
        own = (_settings(file) for stem in stems for file in self._files if file.stem == stem)
        return [each for each in own if each.file.stem == self.weights.stem or self._fits(each)]

    @cached_property
    def _others(self) -> list[Settings]:
        for each in self._own:
            if each.get(Any, "architecture", "Model"):  # it is whole, and leaves them no gaps
                return []
        others = [
            _settings(file)
            for file in self._files
            if file.stem not in (self.weights.stem, *_WRITTEN_WITH_WEIGHTS)
            and file.stat().st_size <= MAX_YAML_BYTES
            and _OF_A_CONFIG.search(file.read_bytes())
        ]
        bases = {base for each in others for base in list(each.trees)[1:]}
        return [each for each in others if each.file.resolve() not in bases and self._fits(each)]

    def _fits(self, settings: Settings) -> bool:
        """Unless it is for another detector. IoU Aware leaves the classes in doubt by one."""
        with _reading(settings.file, "architecture"):
            architecture = settings.get(str, "architecture", "arch", "Model")
            classes = stated_classes(settings)
        if architecture and not re.search(self.architectures, architecture):
            return False
        return classes is None or abs(classes - self.classes) <= 1


def stated_classes(settings: Settings) -> int | None:
    return settings.get(int, "num_classes", "_Attributes.num_classes")


def _settings(file: Path) -> Settings:
    trees: dict[Path, Any] = {}

    def add(file: Path) -> None:
        tree = trees[file.resolve()] = yaml.load(read_text(file, MAX_YAML_BYTES), BoundedLoader)
        bases = tree.get("_BASE_", []) if isinstance(tree, dict) else []
        for name in [bases] if isinstance(bases, str) else reversed(bases):
            if (base := file.parent / name).is_file() and base.resolve() not in trees:
                add(base)

    with _reading(file, "settings"):
        add(file)
    return Settings(file, trees)


@contextmanager
def _reading(file: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, RecursionError, ValueError, TypeError, LookupError, OSError) as error:
        raise UserError(f"{file}: its {what} cannot be read: {error}") from None
