"""PP-YOLO's config. The defaults are the paper's model at 608, and each trick is one switch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Augment, Config, Fraction, Nms, Positive, Recipe, Side

ANCHORS_PER_CELL = 3
Anchor = tuple[Positive, Positive]


@dataclass(frozen=True)
class Backbone:
    kind: Literal[
        "resnet50-vd", "resnet18-vd", "darknet53", "mobilenet-v3", "mobilenet-v3-small"
    ] = "resnet50-vd"
    deformable: bool = True  # ResNet50's last stage
    scale: Annotated[float, Meta(gt=0, le=4)] = 0.5  # MobileNetV3's widths


@dataclass(frozen=True)
class Neck:
    kind: Literal["full", "short", "depthwise"] = "full"
    coord_conv: bool = True  # the full and short necks
    # Coordinates run from −1 to this. PaddleDetection's have ended at −0.5 since its release 2.2.
    coord_end: Annotated[float, Meta(gt=-1, le=1)] = 1.0
    spp: bool = True
    drop_block: bool = True


@dataclass(frozen=True)
class Head:
    # Widths and heights in input pixels; three for each level, from the finest.
    anchors: Annotated[tuple[Anchor, ...], Meta(min_length=3, max_length=9)] = (
        *((10, 13), (16, 30), (33, 23)),
        *((30, 61), (62, 45), (59, 119)),
        *((116, 90), (156, 198), (373, 326)),
    )
    refit_anchors: bool = True  # when fine-tuning on data that they cover poorly
    iou_aware: bool = True
    grid_sensitive: bool = True
    objectness_start: Annotated[float, Meta(gt=0, lt=1)] = 0.01  # upstream starts at 0.5

    def __post_init__(self) -> None:
        if len(self.anchors) % ANCHORS_PER_CELL:
            raise ValueError("there are three anchors for each level")

    @property
    def anchors_by_level(self) -> tuple[tuple[Anchor, ...], ...]:
        """From the coarsest, as the levels come."""
        starts = range(0, len(self.anchors), ANCHORS_PER_CELL)
        return tuple(self.anchors[start : start + ANCHORS_PER_CELL] for start in reversed(starts))

    @property
    def alpha(self) -> float:
        """How far a centre can reach, in cells."""
        return 1.05 if self.grid_sensitive else 1.0


@dataclass(frozen=True)
class Loss:
    iou: bool = True
    ignore_above: Fraction = 0.7  # a negative that overlaps an object this much is not penalised


@dataclass(frozen=True)
class YoloConfig(Config):
    size: tuple[Side, Side] = (608, 608)
    nms: Nms = Nms(method="matrix", score=0.01, iou=0.45, inset=1.0)
    finetune: Recipe = Recipe(rate=0.0008, pictures=5000)
    paper: Recipe = Recipe(
        optimiser="sgd",
        rate=0.01,
        total_batch=192,
        devices=8,
        epochs=405,
        warmup_steps=4000,
        warmup_from=0.0,
        drops=(243, 324),
        weight_decay=5e-4,
        clip_norm=35.0,
        sync_norm=True,
        keep_background=False,
        augment=Augment(mixup_until=1.0, expand=True, size_range=(-288, 0)),
    )
    backbone: Backbone = Backbone()
    neck: Neck = Neck()
    head: Head = Head()
    loss: Loss = Loss()

    @property
    def strides(self) -> tuple[int, ...]:
        return (32, 16, 8)[: len(self.head.anchors) // ANCHORS_PER_CELL]
