"""What `search` can be told, beyond what `train` can."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from picodet.nas.budget import Budget
from ppcommon.config import Count
from ppcommon.options import Option, PathOption
from ppcommon.training.settings import ModelSettings, TrainSettings

BudgetText = Annotated[
    str | None,
    Option(
        "the most that the model may cost; default: 2x, which is half of the starting model's",
        "2x|0.6GFLOPs|0.9Mparams|8ms",
    ),
]
USUAL_BUDGET, USUAL_TARGET = "2x", "ncnn-fp16"


@dataclass(frozen=True, kw_only=True)
class SpaceSettings(ModelSettings):
    """Those that say which models are searched among."""

    space: Annotated[
        Literal["wide", "paper"],
        Option("paper: ESNet's ratios, in a supernet; wide: every width, the levels and the input"),
    ] = "wide"


@dataclass(frozen=True, kw_only=True)
class SearchSettings(SpaceSettings, TrainSettings):
    budget: BudgetText = None
    max_drop: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None,
        Option("find the cheapest model that loses at most this", "AP"),
    ] = None
    target: Annotated[
        Literal["lite-fp32", "lite-fp16", "ncnn-fp32", "ncnn-fp16"] | None,
        Option(f"the ARM runtime to count the cost on and to export for; default: {USUAL_TARGET}"),
    ] = None
    latency: Annotated[
        PathOption | None,
        Option("a device's table; without one, a budget in ms is timed on this machine", "FILE"),
    ] = None
    supernet_epochs: Annotated[
        Count | None,
        Option("default: a quarter of --epochs for the paper's space, and none otherwise", "N"),
    ] = None
    candidates: Annotated[
        Annotated[int, Meta(ge=1, le=10_000)] | None,
        Option("models to score; default: 10, or 96 in the paper's space", "N"),
    ] = None
    strategy: Annotated[Literal["evolution", "random"], Option("how they are chosen")] = "evolution"

    @property
    def spending(self) -> Budget:
        return Budget.parse(USUAL_BUDGET if self.budget is None else self.budget)

    @property
    def has_supernet(self) -> bool:
        return self.space == "paper" or self.supernet_epochs is not None
