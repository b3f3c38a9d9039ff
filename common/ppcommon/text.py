"""Reading users' text files: bounded in size, and never executed."""

import json
import os
import re
from typing import Any, TypeVar

import msgspec
import yaml

from ppcommon.errors import UserError
from ppcommon.files import PathLike

T = TypeVar("T")

MAX_LABEL_BYTES = 4 * 2**30
MAX_YAML_BYTES = 2**20
MAX_NESTING = 32
MAX_YAML_VALUES = 1_000_000  # with every alias written out

_RAW_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a file name's bytes that are not UTF-8


def printable(name: str) -> str:
    """A file's name, or text that holds one, with each byte that is not UTF-8 written as %XX."""
    if name.isascii():
        return name
    return _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", name)


def read_bytes(path: PathLike, limit: int = MAX_LABEL_BYTES) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113  (a Path costs more than reading a small file)
        raise UserError(f"{path}: no such file.")
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > limit:
                raise UserError(
                    f"{path}: larger than the limit of {limit // 2**20} MB for such a file."
                )
            return file.readall()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None


def read_text(path: PathLike, limit: int = MAX_LABEL_BYTES, errors: str = "strict") -> str:
    """Lists of file names pass `errors="surrogateescape"`, since names need not be UTF-8."""
    data = read_bytes(path, limit)
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_lines(path: PathLike, limit: int = MAX_LABEL_BYTES) -> list[str]:
    """The lines that are not blank, trimmed."""
    return [line.strip() for line in read_text(path, limit).splitlines() if line.strip()]


def read_json(path: PathLike, kind: type[T]) -> T:
    return parse_json(read_text(path), kind, path)


def parse_json(text: str, kind: type[T], source: PathLike) -> T:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.DecodeError as error:
        raise UserError(f"{source}: {error}") from None
    except RecursionError:
        raise UserError(f"{source}: nested too deeply.") from None


def convert(value: object, kind: type[T], source: PathLike) -> T:
    """Check what was parsed as plain lists and dictionaries."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {error}") from None


def read_yaml(path: PathLike) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))


def parse_yaml(text: str, source: str) -> Any:
    """Lists, mappings and strings. Scalars stay text, so a class called `no` or `007` survives."""
    try:
        return yaml.load(text, _PlainLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{source}: not valid YAML: {error}") from None


class BoundedLoader(yaml.BaseLoader):
    """Passes over tags. Refuses too much nesting, or too many values once aliases expand."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._extents: dict[int, tuple[int, int]] = {}  # each finished node's values and levels

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        line, is_alias = event.start_mark.line + 1, isinstance(event, yaml.AliasEvent)
        too_deep = yaml.YAMLError(f"line {line}: nested more than {MAX_NESTING} deep")
        if self._depth >= MAX_NESTING:
            raise too_deep
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._extents[id(node)] = self._extent(node)
        elif id(node) not in self._extents:
            raise yaml.YAMLError(f"line {line}: an alias lies inside what it stands for")
        values, levels = self._extents[id(node)]
        if values > MAX_YAML_VALUES:
            raise yaml.YAMLError(f"line {line}: aliases expand to over {MAX_YAML_VALUES:,} values")
        if self._depth + levels > MAX_NESTING:
            raise too_deep
        return node

    def _extent(self, node: Any) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value) // 64, 1  # long text weighs as many values
        is_list = isinstance(node, yaml.SequenceNode)
        children = node.value if is_list else [each for pair in node.value for each in pair]
        extents = [self._extents[id(child)] for child in children]
        return 1 + sum(e[0] for e in extents), 1 + max((e[1] for e in extents), default=0)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise yaml.YAMLError(f"line {node.start_mark.line + 1}: `<<` takes mappings")
            mapping = base | mapping
        return mapping


class _PlainLoader(BoundedLoader):
    """Refuses tags and repeated keys too."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if not isinstance(event, yaml.AliasEvent) and event.tag:
            raise yaml.YAMLError(f"line {event.start_mark.line + 1}: tags are not read")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if len(yaml.BaseLoader.construct_mapping(self, node, deep)) < len(node.value):
            raise yaml.YAMLError(f"line {node.start_mark.line + 1}: a key is given twice")
        return super().construct_mapping(node, deep)
