"""PicoDet's config. The defaults are PicoDet-S at 320."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Augment, Config, NonNegative, Recipe

Ratio = Annotated[float, Meta(gt=0, le=4)]
Width = Annotated[int, Meta(ge=8, le=1024, multiple_of=8)]


@dataclass(frozen=True)
class Backbone:
    kind: Literal["esnet"] = "esnet"
    scale: Ratio = 0.75
    # ESNet: each block's inner width, as a share of its stage's.
    ratios: Annotated[tuple[Ratio, ...], Meta(min_length=13, max_length=13)] = (
        *(0.875, 0.5, 0.5),
        *(0.5, 0.625, 0.5, 0.625, 0.5, 0.5, 0.5),
        *(0.5, 0.5, 0.5),
    )


@dataclass(frozen=True)
class Neck:
    width: Width = 96  # the head's too


@dataclass(frozen=True)
class Head:
    depth: Annotated[int, Meta(ge=1, le=8)] = 2


@dataclass(frozen=True)
class Loss:
    box_cost: NonNegative = 6.0  # λ, the weight of the box in SimOTA's cost
    box_weight: NonNegative = 2.0
    dfl_weight: NonNegative = 0.25


@dataclass(frozen=True)
class PicoDetConfig(Config):
    paper: Recipe = Recipe(
        optimiser="sgd",
        rate=0.4,
        total_batch=1024,
        devices=8,
        epochs=300,
        cosine_epochs=300,
        warmup_steps=300,
        weight_decay=4e-5,
        clip_norm=None,
        ema_cycle=40,
        keep_background=False,
        augment=Augment(),
    )
    backbone: Backbone = Backbone()
    neck: Neck = Neck()
    head: Head = Head()
    loss: Loss = Loss()
