"""The arguments of the calls that only PicoDet has."""

from dataclasses import dataclass
from typing import Annotated, Literal

from picodet.nas.budget import Budget
from picodet.nas.settings import BudgetText, SearchSettings, SpaceSettings
from ppcommon.api.signatures import TrainCall
from ppcommon.config import Count
from ppcommon.options import Option, PathOption
from ppcommon.shared_options import OnData, OutFolder, Runtime


@dataclass(frozen=True)
class SearchCall(SearchSettings, OnData):
    budget: BudgetText = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget is not None:
            Budget.parse(self.budget)


@dataclass(frozen=True)
class ProbesCall(SpaceSettings, OnData):
    out: OutFolder = None
    format: Annotated[Literal["onnx", "ncnn"], Option("as the app will use")] = "onnx"
    precision: Annotated[Literal["fp32", "fp16"], Option("fp16 is for ncnn")] = "fp32"


@dataclass(frozen=True)
class LatencyCall:
    folder: Annotated[
        PathOption, Option("from `probes`, or a search's finalists", "DIR", positional=True)
    ]
    threads: Annotated[Count, Option("as the app will use", "N")] = 1
    runtime: Runtime = None


@dataclass(frozen=True)
class PretrainCall(TrainCall):
    data: Annotated[
        PathOption,
        Option("a folder for each class, or train/ and val/ with those", "DATA", positional=True),
    ]
