"""An exported graph, whichever of Paddle's two formats it was in."""

from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Op:
    """Kinds, attributes and the order of inputs are named as Paddle 3 has them."""

    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Program:
    ops: list[Op]
    fed: dict[str, Shape]  # with -1 for a side that may be any
    stored: dict[str, Shape]  # the arrays that the .pdiparams file holds

    def of_kind(self, *kinds: str) -> list[Op]:
        return [op for op in self.ops if op.kind in kinds]
