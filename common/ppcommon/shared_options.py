"""The options that several commands have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from ppcommon.config import Count
from ppcommon.options import Option, PathOption

Size = int | str | tuple[int, int]

OtherSize = Annotated[
    Size | None, Option("of the input, in multiples of 32; default: the model's", "N|HxW")
]
Images = Annotated[
    PathOption | None,
    Option("the pictures' folder, where it cannot be inferred", "DIR", "remembered"),
]
Classes = Annotated[
    Sequence[str] | str | None,
    Option(
        "keep only these classes of the data; NAME=NEW renames one, or merges several",
        "NAME[=NEW]",
        "remembered",
        many=True,
    ),
]
Threads = Annotated[Count | None, Option("default: every core", "N", "free")]
Device = Annotated[
    Literal["cpu", "gpu"] | None,
    Option("default: a GPU if Paddle has one; exports run on the CPU", on_resume="free"),
]
Runtime = Annotated[
    str | None, Option("for ONNX, onnxruntime or openvino; default: the fastest installed", "NAME")
]
OutFolder = Annotated[PathOption | None, Option("default: a new folder in runs/", "DIR", "free")]


@dataclass(frozen=True)
class OnData:
    """Named last among a dataclass's bases, it makes `data` the first argument."""

    data: Annotated[
        PathOption | Sequence[PathOption],
        Option(
            "a data set's folder or its annotation file; several may be in any mix of formats",
            "DATA",
            positional=True,
            many=True,
        ),
    ]
