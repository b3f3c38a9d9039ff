"""What a count gives."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    instructions: int = 0
    cycles: float = 0.0  # an estimate

    def __add__(self, other: "Work") -> "Work":
        return Work(self.instructions + other.instructions, self.cycles + other.cycles)


@dataclass(frozen=True)
class Layer:
    kind: str
    name: str
    work: Work


@dataclass(frozen=True)
class Count:
    """One inference of one graph on one board."""

    model: str
    format: str
    precision: str
    board: str
    total: Work
    layers: list[Layer]  # in the order that they run; none from a Lite without its source tree
    functions: dict[str, Work]
    fault: str | None  # what is wrong with its outputs, if anything

    @property
    def kinds(self) -> dict[str, Work]:
        return summed((layer.kind, layer.work) for layer in self.layers)


def summed(parts: Iterable[tuple[str, Work]]) -> dict[str, Work]:
    """By name, the largest first."""
    sums: dict[str, Work] = {}
    for name, work in parts:
        sums[name] = sums.get(name, Work()) + work
    return dict(sorted(sums.items(), key=lambda item: -item[1].instructions))
