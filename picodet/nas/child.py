"""One of the models that a search chooses among, as it differs from the starting model."""

from dataclasses import dataclass, replace
from typing import Any

from picodet.config import PicoDetConfig
from ppcommon.arrays import Size
from ppcommon.config import Config, Cuts, Official
from ppcommon.data.sizing import shown
from ppcommon.errors import UserError


@dataclass(frozen=True)
class Child:
    ratios: tuple[float, ...]
    width: int  # of the neck and the head, before the cuts
    depth: int  # of the head, likewise
    size: Size
    strides: tuple[int, ...] = ()  # of the levels that have a head; all of them if empty
    cuts: Cuts = Cuts()

    @classmethod
    def of(cls, config: Config) -> "Child":
        assert isinstance(config, PicoDetConfig)
        neck, head = config.neck, config.head
        return cls(
            config.backbone.ratios, neck.width, head.depth, config.size, head.strides, config.cuts
        )

    def config(self, base: PicoDetConfig) -> PicoDetConfig:
        return replace(
            base,
            size=self.size,
            official=Official(),
            backbone=replace(base.backbone, ratios=self.ratios),
            neck=replace(base.neck, width=self.width),
            head=replace(base.head, depth=self.depth, strides=self.strides),
            cuts=self.cuts,
        )

    def __str__(self) -> str:
        cuts, parts = self.cuts, [f"size {shown(self.size)}"]
        if self.strides:
            parts.append(f"strides {'+'.join(map(str, self.strides))}")
        counts = {"narrowed": cuts.widths, "skipped": cuts.skipped, "at 3×3": cuts.kernels}
        parts += [f"{len(layers)} {how}" for how, layers in counts.items() if layers]
        if cuts == Cuts() and not self.strides:
            parts.append(f"mean ratio {sum(self.ratios) / len(self.ratios):.2f}")
        return ", ".join(parts)


def searchable(config: Config) -> PicoDetConfig:
    assert isinstance(config, PicoDetConfig)
    if (config.backbone.kind, config.neck.kind, config.head.aligned) != ("esnet", "csp-pan", False):
        raise UserError("The search needs ESNet and CSP-PAN: PicoDet S, M or L, but not v2.")
    return config


def uncut(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Migrates stored rows whose children could lose neither levels nor layers."""
    whole = {"strides": [], "cuts": {"skipped": [], "widths": {}, "kernels": {}}}
    return [row | {"child": row["child"] | whole} for row in rows]
