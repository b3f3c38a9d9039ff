"""What `export` can be told."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ppcommon.options import Option, PathOption
from ppcommon.shared_options import Classes, Images, OtherSize


@dataclass(frozen=True)
class ExportOptions:
    precision: Annotated[Literal["fp32", "fp16", "int8"], Option("of the arithmetic")] = "fp32"
    _: KW_ONLY
    arch: Annotated[Literal["armv8", "armv7"], Option("of a Lite export's device")] = "armv8"
    batch: Annotated[int, Meta(ge=0, le=256), Option("pictures at once, or 0 for any", "N")] = 1
    nms: Annotated[bool, Option("put NMS inside the graph")] = False
    converter: Annotated[Literal["own", "paddle2onnx"], Option("what writes an ONNX file")] = "own"
    decode: Annotated[
        Literal["graph", "library"],
        Option(
            "library leaves the head's raw maps as outputs, for the device library to decode "
            "only the cells that pass"
        ),
    ] = "graph"
    threshold: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        Option("the export's default; otherwise the checkpoint's", "T"),
    ] = None
    calibration: Annotated[
        PathOption | None, Option("pictures for int8; default: the data's training split", "DIR")
    ] = None
    max_drop: Annotated[float, Meta(ge=0, le=100), Option("the AP that int8 may lose", "AP")] = 1.0
    images: Images = None
    classes: Classes = None
    size: OtherSize = None
