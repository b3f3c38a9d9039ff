"""What `search` can be told, beyond what `train` can."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Count
from ppcommon.training.settings import TrainSettings


@dataclass(frozen=True)
class SearchSettings(TrainSettings):
    budget: str = ""
    space: Literal["wide", "paper"] = "wide"
    latency: str | None = None  # a table from `picodet latency`; else this machine is measured
    supernet_epochs: Count | None = None
    candidates: Annotated[int, Meta(ge=1, le=10_000)] = 96
    strategy: Literal["evolution", "random"] = "evolution"
