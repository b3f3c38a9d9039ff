"""What `search` can be told, beyond what `train` can."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Count
from ppcommon.options import Option, PathOption
from ppcommon.training.settings import ModelSettings, TrainSettings

BudgetText = Annotated[
    str | None, Option("the most that the model may cost", "0.6GFLOPs|0.9Mparams|8ms")
]


@dataclass(frozen=True, kw_only=True)
class SpaceSettings(ModelSettings):
    """Those that say which models are searched among."""

    space: Annotated[
        Literal["wide", "paper"],
        Option("paper: ESNet's ratios alone; wide: also width, head depth and input size"),
    ] = "wide"


@dataclass(frozen=True, kw_only=True)
class SearchSettings(SpaceSettings, TrainSettings):
    budget: BudgetText = None
    latency: Annotated[
        PathOption | None, Option("a device's table; default: this machine is measured", "FILE")
    ] = None
    supernet_epochs: Annotated[Count | None, Option("default: a quarter of --epochs", "N")] = None
    candidates: Annotated[int, Meta(ge=1, le=10_000), Option("models to score", "N")] = 96
    strategy: Annotated[Literal["evolution", "random"], Option("how they are chosen")] = "evolution"
