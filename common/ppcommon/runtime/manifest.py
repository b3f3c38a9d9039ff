"""The manifest that goes with an export: how to feed it, read it and test it."""

from dataclasses import dataclass, field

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
class Manifest:
    format: str
    precision: str
    converter: str
    target: str  # the processors it is for
    card: Card
    input: Input
    nms_inside: bool
    self_test: SelfTest
    sha256: dict[str, str] = field(default_factory=dict)  # of each file, by its suffixes
    version: int = MANIFEST_VERSION


def parse_manifest(text: str, source: object) -> Manifest:
    try:
        version = msgspec.json.decode(text, type=dict).get("version")
        if version != MANIFEST_VERSION:
            raise UserError(f"{source} has manifest version {version}. Upgrade to open it.")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{source}: the manifest is damaged: {error}") from None
