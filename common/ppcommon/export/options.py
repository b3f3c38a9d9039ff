"""What `export` can be told."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta


@dataclass(frozen=True)
class ExportOptions:
    precision: Literal["fp32", "fp16", "int8"] = "fp32"
    batch: Annotated[int, Meta(ge=0, le=256)] = 1  # 0 for any
    nms: bool = False  # inside the graph
    arch: Literal["armv8", "armv7"] = "armv8"  # Lite only
    calibration: str | None = None  # int8: a folder of pictures
    max_drop: Annotated[float, Meta(ge=0, le=100)] = 1.0  # int8: the AP it may lose, in points
    threshold: Annotated[float, Meta(gt=0, le=1)] | None = None  # instead of the checkpoint's
    images: str | None = None  # the folder of the data's pictures, where it cannot be inferred
