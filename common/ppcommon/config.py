"""What every model's config holds. Each family adds its network's own sections.

Checkpoints store it whole, so a new or renamed key needs a migration in weights/migrations.py.
"""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

MAX_SIDE = 4096
LEAST_TILE = 64
Side = Annotated[int, Meta(ge=32, le=MAX_SIDE, multiple_of=32)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=10**6)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
NonNegative = Annotated[float, Meta(ge=0, le=1e6)]
Tile = Annotated[int, Meta(ge=LEAST_TILE, le=10**6)]
Fit = Literal["stretch", "letterbox"]
Interpolation = Literal["bicubic", "bilinear"]
C = TypeVar("C", bound="Config")


@dataclass(frozen=True)
class Nms:
    method: Literal["greedy", "matrix", "matrix-gaussian"] = "greedy"
    score: Fraction = 0.025  # evaluation keeps what scores above this
    iou: Fraction = 0.6  # greedy only
    candidates_per_class: Count = 1000  # greedy only
    sigma: float = 2.0  # matrix-gaussian only
    max_detections: Count = 100
    inset: NonNegative = 0.0  # boxes are first clipped to this far from the right and bottom edges


@dataclass(frozen=True)
class Augment:
    mixup_until: Fraction = 0.0  # the share of the run that uses mixup
    distort: bool = True
    expand: bool = False
    crop: Fraction = 1.0  # the chance that a crop is tried
    flip: bool | None = True  # None: if the data shows that it does no harm
    turn: bool | None = False  # likewise; quarter turns, of zoomed pictures and in mosaics
    mosaic: Fraction = 0.0  # the chance that a picture is joined by three others
    mosaic_until: Fraction = 0.8  # the share of the run that has mosaics
    zoom: Fraction = 0.0  # the chance that any other picture is zoomed and shifted
    zoom_range: tuple[Positive, Positive] = (0.4, 1.5)
    clutter: Fraction = 0.0  # the chance that a picture gives way to a made-up background
    # Each batch's size is the model's plus a multiple of 32 from this range.
    size_range: tuple[int, int] = (-64, 64)

    def __post_init__(self) -> None:
        if not 1 / 16 <= self.zoom_range[0] <= self.zoom_range[1] <= 16:
            raise ValueError("zoom_range is the least zoom and then the most, from 1/16 to 16")


@dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are the plainest `finetune`'s; None is worked out from the data."""

    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"  # muon leaves all but matrices to AdamW
    rate: Positive = 0.002  # for `total_batch`, and scaled from there
    backbone_rate: Fraction = 1.0  # of the rest's
    total_batch: Count = 8
    devices: Count = 1  # that `total_batch` was spread over
    epochs: Count | None = None
    pictures: Count = 9000  # without `epochs`, about this many are shown
    warmup_steps: Annotated[int, Meta(ge=0)] | None = None
    warmup_from: Fraction = 0.1
    drops: tuple[Count, ...] = ()  # epochs at which the rate falls tenfold; none means a cosine
    cosine_epochs: Count | None = None  # where the cosine would reach 0, if not at the end
    weight_decay: NonNegative = 0.01
    clip_norm: Positive | None = 10.0
    ema: bool = True
    ema_cycle: Count | None = None  # epochs between restarts of the average
    frozen_norm: bool = False  # BatchNorm keeps the start's statistics, if that is a whole detector
    sync_norm: bool = False
    keep_background: bool = True  # train on pictures that have no objects
    # Mirroring changes what text, arrows and hands are, and hard crops slow a short run.
    augment: Augment = Augment(crop=0.3, flip=False, size_range=(0, 0))


@dataclass(frozen=True)
class Cuts:
    """What is taken out of a network, by the names of its layers. A search writes these."""

    skipped: tuple[str, ...] = ()  # these pass their input on
    # Of 1×1 layers and the stem. A shuffled stage's first gives the stage's. 0 removes a branch.
    widths: dict[str, Annotated[int, Meta(ge=0, le=4096)]] = field(default_factory=dict, hash=False)
    # The largest kernel of a layer, or of all the layers in a part such as "neck".
    kernels: dict[str, Literal[3, 5]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Official:
    """What the models' authors published."""

    weights: str = ""  # URL of the COCO detector
    backbone: str = ""  # URL of the ImageNet backbone
    ap: float | None = None  # on COCO val2017, in percent
    one_pixel_short: bool = False  # its published AP needs 1 added to widths and heights


@dataclass(frozen=True)
class Config:
    size: tuple[Side, Side] = (320, 320)  # height, width
    fit: Fit = "stretch"  # letterbox keeps a picture's shape, and fills the rest with grey
    interpolation: Interpolation = "bicubic"  # outside training, which varies it
    tile: Tile | None = None  # pictures are looked at in windows of so many of their pixels
    nms: Nms = Nms()
    official: Official = Official()
    finetune: Recipe = Recipe()
    paper: Recipe = Recipe()

    @property
    def strides(self) -> tuple[int, ...]:
        """Of the levels that have a head, in the head's order."""
        raise NotImplementedError

    def with_live_norm(self: C) -> C:
        """For a model that has no statistics to keep, or whose statistics must follow it."""
        finetune, paper = (replace(each, frozen_norm=False) for each in (self.finetune, self.paper))
        return replace(self, finetune=finetune, paper=paper)
