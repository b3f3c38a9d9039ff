"""What loading, predicting, evaluating and timing can be told."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.config import Count
from ppcommon.errors import UserError
from ppcommon.options import Option, PathOption
from ppcommon.shared_options import Classes, Device, Images, OnData, OtherSize, Runtime, Threads
from ppcommon.urls import is_url

RECONNECT = 120  # seconds, in which a camera can restart

LabelFormat = Literal["yolo", "coco", "voc"]
MaxDetections = Annotated[Count | None, Option("for each picture; default: the model's", "N")]
OtherTile = Annotated[
    Annotated[int, Meta(ge=0)] | None,
    Option(
        "also look at overlapping tiles of this size, or 0 for none; default: the model's", "PIXELS"
    ),
]


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    threads: Threads = None
    device: Device = None
    runtime: Runtime = None
    max_detections: MaxDetections = None


@dataclass(frozen=True)
class PredictOptions:
    threshold: Annotated[float | None, Option("default: the model's best", "T")] = None
    classes: Annotated[Sequence[str] | str | None, Option("keep only these", "NAME", many=True)] = (
        None
    )
    agnostic: Annotated[bool, Option("one label for each object: NMS across classes")] = False
    tile: OtherTile = None
    reconnect: Annotated[
        float | None,
        Option(f"wait so long for a stream that was cut, or inf; default: {RECONNECT}", "SECONDS"),
    ] = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UserError(f"A threshold is from 0 to 1, not {self.threshold}.")
        if self.reconnect is not None and not self.reconnect >= 0:
            raise UserError(f"reconnect is 0 seconds or more, not {self.reconnect}.")


@dataclass(frozen=True)
class PredictFiles:
    """What the command reads and writes."""

    sources: Annotated[
        Sequence[str],
        Option(
            "a picture, video, folder, glob, rtsp:// or http:// URL, or a camera's number",
            "SOURCE",
            positional=True,
            many=True,
        ),
    ]
    json: Annotated[PathOption | None, Option("write the detections", "FILE")] = None
    labels: Annotated[
        LabelFormat | None, Option("write a data set to correct, instead of drawn pictures")
    ] = None
    every: Annotated[
        Count | None,
        Option("with --labels, save one frame in N; default: those that show something new", "N"),
    ] = None
    out: Annotated[
        PathOption | None,
        Option("for the pictures; default: a new folder in runs/, unless --json is given", "DIR"),
    ] = None

    def __post_init__(self) -> None:
        if self.every and not self.labels:
            raise UserError("--every chooses the frames that --labels saves, and needs it.")
        if any(is_url(str(path)) for path in (self.json, self.out)):
            raise UserError("--json and --out take a path, not a URL.")


@dataclass(frozen=True)
class EvaluateOptions(OnData):
    split: Annotated[
        str | None, Option("default: val, else test, else what training held out", "NAME")
    ] = None
    images: Images = None
    _: KW_ONLY
    classes: Classes = None
    judge: Annotated[Literal["own", "pycocotools"], Option("what works out COCO's figures")] = "own"
    backgrounds: Annotated[
        PathOption | None, Option("count false alarms on these pictures of nothing", "DIR")
    ] = None
    size: OtherSize = None
    tile: OtherTile = None


@dataclass(frozen=True)
class EvalFiles:
    json: Annotated[PathOption | None, Option("write every figure", "FILE")] = None
    detections: Annotated[PathOption | None, Option("write a COCO results file", "FILE")] = None
    out: Annotated[
        PathOption | None,
        Option(
            "write both, and a report page; default: a new folder in runs/, if no file is named",
            "DIR",
        ),
    ] = None


@dataclass(frozen=True)
class BenchOptions(LoadOptions):
    models: Annotated[
        Sequence[PathOption] | PathOption,
        Option("a model's name, a checkpoint or an export", "MODEL", positional=True, many=True),
    ]
    picture: Annotated[PathOption | None, Option("default: a generated 640×480 JPEG", "FILE")] = (
        None
    )
    runs: Annotated[Count, Option("or as many as fit in 20 seconds", "N")] = 100
