"""The models that a search chooses among."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from picodet.config import PicoDetConfig
from ppcommon.arrays import Size
from ppcommon.config import Config, Official
from ppcommon.errors import UserError

RATIOS = (0.5, 0.625, 0.75, 0.875, 1.0)
_WIDTH_STEP = 16  # CSP-PAN halves its width, and that half should still be a multiple of 8


@dataclass(frozen=True)
class Child:
    ratios: tuple[float, ...]
    width: int  # of the neck and the head
    depth: int  # of the head
    size: Size

    @classmethod
    def of(cls, config: PicoDetConfig) -> "Child":
        return cls(config.backbone.ratios, config.neck.width, config.head.depth, config.size)

    def __str__(self) -> str:
        size = self.size[0] if self.size[0] == self.size[1] else "{}x{}".format(*self.size)
        mean = sum(self.ratios) / len(self.ratios)
        return f"size {size}, width {self.width}, depth {self.depth}, mean ratio {mean:.2f}"


@dataclass(frozen=True)
class Space:
    """A child is one option of each choice. Options are ordered from cheap to dear."""

    base: PicoDetConfig
    choices: tuple[tuple[Any, ...], ...]  # each block's ratio, then width, depth and size

    @classmethod
    def around(cls, base: Config, kind: str) -> "Space":
        """The `paper` space has only the ratios. The `wide` one may also shrink all else."""
        assert isinstance(base, PicoDetConfig)
        if (base.backbone.kind, base.neck.kind, base.head.aligned) != ("esnet", "csp-pan", False):
            raise UserError("The search needs ESNet and CSP-PAN: PicoDet S, M or L, but not v2.")
        if max(base.backbone.ratios) > RATIOS[-1]:
            raise UserError(f"The search starts from ratios of at most {RATIOS[-1]:g}.")
        width, depth = base.neck.width, base.head.depth
        widths = (*range(-(-width // (3 * _WIDTH_STEP)) * _WIDTH_STEP, width, _WIDTH_STEP), width)
        rest = widths, tuple(range(1, depth + 1)), _sizes(base.size)
        ratios = [RATIOS] * len(base.backbone.ratios)
        return cls(
            base, (*ratios, *(options[-1:] if kind == "paper" else options for options in rest))
        )

    @property
    def counts(self) -> list[int]:
        return [len(options) for options in self.choices]

    def child(self, genes: Sequence[int]) -> Child:
        """`genes` holds the number of an option for each choice."""
        *ratios, width, depth, size = (
            options[gene] for options, gene in zip(self.choices, genes, strict=True)
        )
        return Child(tuple(ratios), width, depth, size)

    @property
    def smallest(self) -> Child:
        return self.child([0] * len(self.choices))

    @property
    def largest(self) -> Child:
        return self.child([-1] * len(self.choices))

    def draw(self, random: Generator) -> Child:
        return self.child(random.integers(self.counts).tolist())

    def config(self, child: Child) -> PicoDetConfig:
        base = self.base
        return replace(
            base,
            size=child.size,
            official=Official(),
            backbone=replace(base.backbone, ratios=child.ratios),
            neck=replace(base.neck, width=child.width),
            head=replace(base.head, depth=child.depth),
        )


def _sizes(full: Size) -> tuple[Size, ...]:
    """From half of `full` up to it, in about its proportions."""
    steps = max(full) // 32
    height, width = (
        [32 * max(1, round(side / 32 * step / steps)) for step in range(-(-steps // 2), steps + 1)]
        for side in full
    )
    return tuple(zip(height, width, strict=True))
