"""The paper's space: the ratio of each of ESNet's blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from picodet.config import PicoDetConfig
from picodet.nas.child import Child, searchable
from ppcommon.config import Config, Cuts
from ppcommon.errors import UserError

RATIOS = (0.5, 0.625, 0.75, 0.875, 1.0)


@dataclass(frozen=True)
class Space:
    base: PicoDetConfig

    @classmethod
    def around(cls, config: Config) -> "Space":
        base = searchable(config)
        if max(base.backbone.ratios) > RATIOS[-1]:
            raise UserError(f"A supernet starts from ratios of at most {RATIOS[-1]:g}.")
        if base.cuts != Cuts():
            raise UserError("A supernet cannot be grown from a model that has been pruned.")
        return cls(base)

    @property
    def counts(self) -> list[int]:
        return [len(RATIOS)] * len(self.base.backbone.ratios)

    def child(self, genes: Sequence[int]) -> Child:
        """`genes` holds the number of each block's ratio."""
        return replace(Child.of(self.base), ratios=tuple(RATIOS[gene] for gene in genes))

    @property
    def smallest(self) -> Child:
        return self.child([0] * len(self.counts))

    @property
    def largest(self) -> Child:
        return self.child([-1] * len(self.counts))

    def draw(self, random: Generator) -> Child:
        return self.child(random.integers(self.counts).tolist())
