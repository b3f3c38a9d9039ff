"""The manifest that goes with an export: how to feed it, read it and test it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import msgspec

from ppcommon.config import Fit, Interpolation
from ppcommon.errors import UserError
from ppcommon.runtime.card import Card
from ppcommon.runtime.decoding import Decoding, level_name
from ppcommon.runtime.migrations import MANIFESTS
from ppcommon.runtime.self_test import PATTERN, SelfTest
from ppcommon.versions import Tree, exactly

_RESIZES = {
    f"{fit}, {interpolation}": {"fit": fit, "interpolation": interpolation}
    for fit in get_args(Fit)
    for interpolation in get_args(Interpolation)
}


@dataclass(frozen=True)
class Input:
    layout: str  # NHWC or NCHW
    type: str  # uint8 or float32
    batch: int  # 0 for any
    name: str = "image"
    colour: str = "RGB"
    range: tuple[int, int] = (0, 255)


@dataclass(frozen=True)
class File:
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "File":
        return cls(path.stat().st_size, hashlib.sha256(path.read_bytes()).hexdigest())


@dataclass(frozen=True)
class Manifest:
    format: str
    precision: str
    converter: str
    target: str  # the processors it is for
    card: Card
    input: Input
    nms_inside: bool
    self_test: SelfTest
    files: dict[str, File] = field(default_factory=dict)  # by their suffixes
    decoding: Decoding | None = None  # what is left to do, if the graph gives raw outputs

    @property
    def outputs(self) -> tuple[str, ...]:
        """Their names, in a graph that holds no NMS."""
        if self.decoding is None:
            return "boxes", "scores"
        return tuple(map(level_name, range(len(self.decoding.strides))))

    def as_tree(self) -> Tree:
        """What is stored. The resize is told with the input, and the origin apart from the card."""
        tree = msgspec.to_builtins(self)
        card = tree["card"]
        tree["input"]["resize"] = f"{card.pop('fit')}, {card.pop('interpolation')}"
        tree["origin"] = card.pop("origin")
        # A reader of version 1 would stretch, not tile, take outputs as boxes, and score on any picture.
        plain = tree["input"]["resize"] == "stretch, bicubic" and self.decoding is None
        plain = plain and self.card.tile is None
        return tree | {"version": 1 if plain and not self.card.origin.held_out else 2}


def parse_manifest(text: str, source: object) -> Manifest:
    try:
        stored = msgspec.json.decode(text, type=dict)
        tree = MANIFESTS.upgraded(stored, stored.pop("version", None), source)
        resize = tree["input"].pop("resize")
        if resize not in _RESIZES:
            raise _unfollowed(source, "input.resize", resize, " or ".join(map(repr, _RESIZES)))
        told_elsewhere = _RESIZES[resize] | {"origin": tree.pop("origin")}
        for key in told_elsewhere.keys() & tree["card"].keys():
            raise UserError(f"{source} states 'card.{key}', which a manifest tells elsewhere.")
        tree["card"] |= told_elsewhere
    except KeyError as error:
        raise UserError(f"{source}: the manifest is damaged: it lacks {error}.") from None
    except (msgspec.DecodeError, RecursionError, TypeError, AttributeError) as error:
        raise UserError(f"{source}: the manifest is damaged: {error}") from None
    manifest = exactly(tree, Manifest, source)
    for key, stated, followed in (
        ("input.colour", manifest.input.colour, "RGB"),
        ("input.range", list(manifest.input.range), [0, 255]),
        ("self_test.input", manifest.self_test.input, PATTERN),
    ):
        if stated != followed:
            raise _unfollowed(source, key, stated, repr(followed))
    return manifest


def _unfollowed(source: object, key: str, stated: object, followed: str) -> UserError:
    return UserError(
        f"{source} says that {key} is {stated!r}; this release follows only {followed}."
    )
