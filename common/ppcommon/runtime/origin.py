"""Which pictures a model has seen. No device needs this, and it names no picture."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

_DIGITS = 10  # hexadecimal: one picture in 10⁸ is mistaken for one of 10,000 others
MOST_RECORDED = 10_000  # so that the record stays small beside the smallest models


@dataclass(frozen=True)
class Origin:
    """Digests of the pictures' files, joined into one text. Imported weights have none."""

    # whole: `trained_on` has every picture. sample: it has MOST_RECORDED of them.
    # names: it has none, and `held_out` has digests of names, which is all that version 1 stored.
    record: Literal["whole", "sample", "names"] = "whole"
    trained_on: str = field(default="", repr=False)
    held_out: str = field(default="", repr=False)  # set aside from data that had no split

    def after_training(self, trained_on: Iterable[str], held_out: Iterable[str]) -> "Origin":
        """The origin of a model that starts from this one."""
        seen = sorted(unpacked(self.trained_on).union(trained_on))
        whole = len(seen) <= MOST_RECORDED and self.record != "sample"
        inherited = () if self.record == "names" else unpacked(self.held_out)
        unseen = set(held_out).union(inherited).difference(seen)
        return Origin("whole" if whole else "sample", packed(seen[:MOST_RECORDED]), packed(unseen))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def name_digest(name: str) -> str:
    return digest(name.encode(errors="replace"))


def packed(digests: Iterable[str]) -> str:
    return "".join(sorted(set(digests)))


def unpacked(text: str) -> set[str]:
    return {text[start : start + _DIGITS] for start in range(0, len(text), _DIGITS)}
