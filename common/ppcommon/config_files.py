"""From YAML files and `--set` to a checked, frozen config."""

import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from ppcommon.config import Config
from ppcommon.errors import UserError, suggestion
from ppcommon.files import atomic
from ppcommon.text import read_yaml

C = TypeVar("C", bound=Config)
Tree = dict[str, Any]
_BY_LAYER = ("cuts.widths.", "cuts.kernels.")  # their keys are layers' names, dots and all


def shipped() -> dict[str, Path]:
    """Every shipped config by name. Its folder is named after its family."""
    root = Path(str(resources.files("ppconfigs")))
    return {path.stem: path for path in sorted(root.glob("*/*.yml"))}


def shipped_costs() -> dict[str, tuple[int, int]]:
    """Each shipped model's parameters and FLOPs for 80 classes, from scripts/measure_models.py."""
    rows = map(
        str.split,
        resources.files("ppconfigs").joinpath("costs.txt").read_text(encoding="utf-8").splitlines(),
    )
    return {name: (int(parameters), int(flops)) for name, parameters, flops in rows}


def read_config(kind: type[C], path: Path) -> C:
    """A file's settings over those of the shipped model it names as `base`, if any."""
    tree = read_yaml(path)
    if not isinstance(tree, dict):
        raise UserError(f"{path}: a config is a list of `key: value` lines.")
    config = kind()
    if (base := tree.pop("base", None)) is not None:
        names = shipped()
        if not isinstance(base, str) or base not in names:
            raise UserError(
                f"{path}: `base` names no shipped model. {suggestion(str(base), names)}"
            )
        config = read_config(kind, names[base])
    return changed(config, tree, str(path))


def write_config(config: Config, path: Path) -> None:
    with atomic(path) as scratch:
        text = yaml.safe_dump(as_tree(config), sort_keys=False, default_flow_style=None)
        scratch.write_text(text, encoding="utf-8")


def as_tree(config: Config) -> Tree:
    return msgspec.json.decode(msgspec.json.encode(config))


def changed(config: C, changes: Mapping[str, Any], source: str) -> C:
    """`config` with some values replaced. Keys may be nested or dotted."""
    tree = as_tree(config)
    _merge(tree, changes, source, "")
    if not isinstance(tree["size"], list | tuple):
        tree["size"] = parse_size(tree["size"])
    try:
        return msgspec.convert(tree, type(config), strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {str(error).replace('$.', '')}") from None


def parse_size(size: object) -> tuple[int, int]:
    """`320` or `208x832` → height and width."""
    match = re.fullmatch(r"(\d{1,6})(?:\s*[xX×]\s*(\d{1,6}))?", str(size).strip())
    if not match:
        raise UserError(
            f"A size is one number or HEIGHTxWIDTH, such as 320 or 224x832, not '{size}'."
        )
    return int(match[1]), int(match[2] or match[1])


def checked_size(size: object) -> tuple[int, int]:
    """What --size takes, as an input's height and width."""
    return changed(Config(), {"size": size}, "settings").size


def _merge(tree: Tree, changes: Mapping[str, Any], source: str, prefix: str) -> None:
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        if prefix in _BY_LAYER:
            tree[dotted] = value
            continue
        if key not in tree:
            known = [prefix + name for name in _all_keys(tree)]
            raise UserError(
                f"{source}: unknown key '{prefix}{dotted}'. {_hint(prefix + dotted, known)}"
            )
        if isinstance(tree[key], dict):
            inner = {rest: value} if rest else value
            if not isinstance(inner, Mapping):
                raise UserError(
                    f"{source}: '{prefix}{key}' is a section of {', '.join(tree[key])}."
                )
            _merge(tree[key], inner, source, f"{prefix}{key}.")
        elif rest:
            raise UserError(f"{source}: '{prefix}{key}' is a value, and has no '{rest}'.")
        else:
            tree[key] = value


def _all_keys(tree: Tree) -> list[str]:
    nested = [(key, value) for key, value in tree.items() if isinstance(value, dict)]
    return [*tree, *(f"{key}.{inner}" for key, value in nested for inner in _all_keys(value))]


def _hint(wrong: str, known: list[str]) -> str:
    in_sections = [key for key in known if key.endswith(f".{wrong}")]
    return suggestion(wrong, known) if not in_sections else f"Did you mean '{in_sections[0]}'?"
