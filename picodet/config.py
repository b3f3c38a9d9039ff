"""PicoDet's config. The defaults are PicoDet-S at 320."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Augment, Config, Cuts, Fraction, NonNegative, Recipe

ActivationName = Literal["hswish", "leaky", "leaky-0.01"]  # plain "leaky" has a slope of 0.02
Ratio = Annotated[float, Meta(gt=0, le=4)]
Width = Annotated[int, Meta(ge=8, le=1024, multiple_of=8)]
_STRIDES = (8, 16, 32, 64)


@dataclass(frozen=True)
class Backbone:
    kind: Literal["esnet", "shufflenet-v2", "lcnet", "mobilenet-v3", "mobilenet-v3-timm"] = "esnet"
    activation: ActivationName = "hswish"  # ESNet and ShuffleNetV2
    scale: Ratio = 0.75
    # ESNet: each block's inner width, as a share of its stage's.
    ratios: Annotated[tuple[Ratio, ...], Meta(min_length=13, max_length=13)] = (
        *(0.875, 0.5, 0.5),
        *(0.5, 0.625, 0.5, 0.625, 0.5, 0.5, 0.5),
        *(0.5, 0.5, 0.5),
    )


@dataclass(frozen=True)
class Neck:
    kind: Literal["csp-pan", "lc-pan", "plain"] = "csp-pan"
    levels: Annotated[int, Meta(ge=3, le=4)] = 4
    width: Width = 96  # the head's too
    activation: ActivationName = "hswish"  # the head's too

    def __post_init__(self) -> None:
        if self.kind == "plain" and self.levels != 3:
            raise ValueError("the plain neck has 3 levels")


@dataclass(frozen=True)
class Head:
    depth: Annotated[int, Meta(ge=1, le=8)] = 2
    aligned: bool = False  # v2's head
    strides: tuple[int, ...] = ()  # of the neck's levels that get a head; all of them if empty


@dataclass(frozen=True)
class Loss:
    assigner: Literal["simota", "simota-original", "atss", "task-aligned"] = "simota"
    atss_until: Fraction = 0.0  # the share of the run that uses ATSS instead
    classes: Literal["vfl", "qfl"] = "vfl"
    box_cost: NonNegative = 6.0  # λ, the weight of the box in SimOTA's cost
    box_weight: NonNegative = 2.0
    dfl_weight: NonNegative = 0.25


@dataclass(frozen=True)
class PicoDetConfig(Config):
    finetune: Recipe = Recipe(
        optimiser="muon",
        backbone_rate=0.5,
        frozen_norm=True,
        augment=Augment(
            crop=0.0, flip=None, turn=None, mosaic=0.5, zoom=0.7, clutter=0.04, size_range=(0, 0)
        ),
    )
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
    cuts: Cuts = Cuts()

    def __post_init__(self) -> None:
        known = _STRIDES[: self.neck.levels]
        if self.head.strides != tuple(stride for stride in known if stride in self.head.strides):
            raise ValueError(f"head.strides are some of {list(known)}, in that order")
        if self.neck.kind == "plain" and self.cuts != Cuts():
            raise ValueError(
                "a plain neck takes no cuts, since all its levels share their channels"
            )

    @property
    def strides(self) -> tuple[int, ...]:
        return self.head.strides or _STRIDES[: self.neck.levels]
