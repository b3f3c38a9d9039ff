"""The anchors that PaddleDetection's and PaddleX's YAML files state, for the weights beside them.

These files are full of Python tags. The base loader passes over those, and builds only lists,
mappings and text.
"""

import base64
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from ppcommon.errors import UserError
from ppcommon.text import MAX_YAML_BYTES, read_text
from ppyolo.config import ANCHORS_PER_CELL, Anchor

Anchors = tuple[Anchor, ...]

_SECTIONS = ("YOLOv3Head", "_init_params")  # PaddleDetection's and PaddleX's; else the top level
_KEYS = ("anchors", "anchor_masks")
_OF_THE_WEIGHTS = ("model", "infer_cfg")  # what those tools call the file that they write
_NUMBER_TYPES = ("i2", "i4", "i8", "f4", "f8")


def anchors_beside(weights: Path) -> tuple[Anchors, Path] | None:
    """The anchors from the finest level, and their file. Files that belong to the weights by name
    come before the others in the folder."""
    files = sorted(p for p in weights.parent.iterdir() if p.suffix.lower() in (".yml", ".yaml"))
    for stem in (weights.stem, *_OF_THE_WEIGHTS):
        for file in files:
            if file.stem == stem and (anchors := _anchors_in(file)):
                return anchors, file
    others = {
        anchors: file
        for file in files
        if _may_state_anchors(file) and (anchors := _anchors_in(file))
    }
    if len(others) > 1:
        raise UserError(
            f"{' and '.join(file.name for file in others.values())} state different anchors for "
            f"{weights}. Name the right one {weights.stem}.yml, or move the others away."
        )
    return next(iter(others.items()), None)


def _may_state_anchors(file: Path) -> bool:
    """A folder may hold any YAML, and only a detector's config has to be readable."""
    if not file.is_file() or file.stat().st_size > MAX_YAML_BYTES:
        return False
    content = file.read_bytes()
    return any(word.encode() in content for word in (*_SECTIONS, "anchor_masks", "_BASE_"))


def _anchors_in(file: Path) -> Anchors | None:
    try:
        stated = _stated(file, set())
        if stated.get("anchors") in (None, "", "null", "~"):
            return None
        return _from_the_finest(_pairs(stated["anchors"]), stated.get("anchor_masks"))
    except (yaml.YAMLError, RecursionError, ValueError, TypeError, LookupError) as error:
        raise UserError(f"{file}: its anchors cannot be read: {error}") from None


def _stated(file: Path, visited: set[Path]) -> dict[str, Any]:
    """Its anchors and masks, over those of the files that it names as `_BASE_`."""
    visited.add(file.resolve())
    tree = yaml.load(read_text(file, MAX_YAML_BYTES), yaml.BaseLoader)
    if not isinstance(tree, dict):
        return {}
    stated: dict[str, Any] = {}
    bases = tree.get("_BASE_", [])
    for name in [bases] if isinstance(bases, str) else bases:
        base = file.parent / name
        if base.is_file() and base.resolve() not in visited:
            stated |= _stated(base, visited)
    for section in (tree, *map(tree.get, _SECTIONS)):
        if isinstance(section, dict):
            stated |= {key: section[key] for key in _KEYS if key in section}
    return stated


def _pairs(anchors: Any) -> Anchors:
    if isinstance(anchors, dict):  # NumPy's array, as PaddleX saves those that it clustered
        shape, kind, fortran, data = anchors["state"][-4:]
        if kind["args"][0] not in _NUMBER_TYPES:
            raise ValueError("they are not numbers")
        numbers = np.frombuffer(base64.b64decode(data), kind["state"][1] + kind["args"][0])
        anchors = numbers.reshape(
            int(shape[0]), 2, order="F" if fortran == "true" else "C"
        ).tolist()
    elif anchors and isinstance(anchors[0], str):  # widths and heights in one flat list
        anchors = list(zip(anchors[::2], anchors[1::2], strict=True))
    return msgspec.convert(anchors, Anchors, strict=False)


def _from_the_finest(anchors: Anchors, masks: Any) -> Anchors:
    """A mask lists one level's anchors, and the coarsest level's comes first."""
    if not isinstance(masks, list):
        return anchors
    levels = msgspec.convert(masks, list[list[int]], strict=False)
    if any(len(level) != ANCHORS_PER_CELL for level in levels):
        raise ValueError("each level must have three")
    return tuple(anchors[index] for level in reversed(levels) for index in level)
