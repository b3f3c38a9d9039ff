"""The manifest that goes with an export: how to feed it, read it and test it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ppcommon.errors import UserError
from ppcommon.runtime.card import Card
from ppcommon.runtime.self_test import SelfTest

MANIFEST_VERSION = 1


@dataclass(frozen=True)
class Input:
    layout: str  # NHWC or NCHW
    type: str  # uint8 or float32
    batch: int  # 0 for any
    name: str = "image"
    colour: str = "RGB"
    range: tuple[int, int] = (0, 255)
    resize: str = "stretch, bicubic"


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
    version: int = MANIFEST_VERSION


def parse_manifest(text: str, source: object) -> Manifest:
    try:
        version = msgspec.json.decode(text, type=dict).get("version")
        if version != MANIFEST_VERSION:
            raise UserError(f"{source} has manifest version {version}. Upgrade to open it.")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{source}: the manifest is damaged: {error}") from None
