"""Each call's arguments. Those without a default come first, and the commands take the same."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.inference.options import LoadOptions
from ppcommon.options import Option, PathOption
from ppcommon.shared_options import Classes, Images, OnData, OutFolder, Size
from ppcommon.training.history import Callback
from ppcommon.training.settings import ModelName, TrainSettings


@dataclass(frozen=True)
class TrainCall(TrainSettings, OnData):
    model: ModelName = None
    _: KW_ONLY
    callbacks: Sequence[Callback] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.callbacks, Sequence) or not all(map(callable, self.callbacks)):
            raise UserError("callbacks is a list of functions, each of which takes an Epoch.")


@dataclass(frozen=True)
class LoadCall(LoadOptions):
    model: Annotated[
        PathOption,
        Option("a model's name, a run, a checkpoint or an export", "MODEL", positional=True),
    ]


@dataclass(frozen=True)
class ImportCall:
    file: Annotated[
        PathOption,
        Option("a .pdparams, or the folder of one or of an export", "FILE|FOLDER", positional=True),
    ]
    model: Annotated[
        PathOption | None, Option("default: worked out from the weights", "NAME|FILE.yml")
    ] = None
    # It has a default only so that `model` can stand before it.
    out: Annotated[PathOption, Option("the checkpoint to write; needed", "FILE.safetensors")] = ""
    classes: Annotated[
        PathOption | Sequence[str] | None,
        Option("one name a line; default: from the files beside the weights", "FILE"),
    ] = None

    def __post_init__(self) -> None:
        if not self.out:
            raise UserError("Name the checkpoint to write with --out FILE.safetensors, or out=.")


@dataclass(frozen=True)
class CheckCall(OnData):
    images: Images = None
    size: Annotated[Size | None, Option("the input size to judge object sizes at", "N|HxW")] = None
    _: KW_ONLY
    classes: Classes = None


@dataclass(frozen=True)
class _ExportPlace:
    format: Annotated[str, Option("of the runtime that will run it", "lite|onnx|ncnn|paddle")]
    out: OutFolder = None
    data: Annotated[
        PathOption | None, Option("also compare AP on this data set; int8 needs it", "DATA")
    ] = None


@dataclass(frozen=True)
class ExportCall(ExportOptions, _ExportPlace):
    pass
