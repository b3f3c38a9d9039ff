"""Reading users' text files: bounded in size, and never executed."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from ppcommon.errors import UserError

T = TypeVar("T")

MAX_LABEL_BYTES = 4 * 2**30
MAX_YAML_BYTES = 2**20
MAX_NESTING = 32


def read_bytes(path: Path, limit: int = MAX_LABEL_BYTES) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    if path.stat().st_size > limit:
        raise UserError(f"{path}: larger than the limit of {limit // 2**20} MB for such a file.")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_LABEL_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, trimmed."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_text(path), type=kind, strict=False)
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: {error}") from None
    except RecursionError:
        raise UserError(f"{path}: nested too deeply.") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))


def parse_yaml(text: str, source: str) -> Any:
    """Lists, mappings and strings. Scalars stay text, so a class called `no` or `007` survives."""
    try:
        return yaml.load(text, _PlainLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{source}: not valid YAML: {error}") from None


class _PlainLoader(yaml.BaseLoader):
    """Refuses tags, aliases (which can multiply without bound), deep nesting and repeated keys."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent) or event.tag:
            raise yaml.YAMLError(f"line {line}: tags and aliases are not read")
        if self.depth >= MAX_NESTING:
            raise yaml.YAMLError(f"line {line}: nested more than {MAX_NESTING} deep")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"line {node.start_mark.line + 1}: a key is given twice")
        return mapping
