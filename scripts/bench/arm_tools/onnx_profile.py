"""Matching onnxruntime's profile with the segments that its readings of the clock started."""

from typing import Any

import numpy as np

from .work import Layer, Work


def onnx_layers(events: list[dict[str, Any]], start: int, segments: dict[int, Work]) -> list[Layer]:
    """Each node of onnxruntime's profile gets the segments, numbered by time, that it spans.

    A segment's number is taken just before the reading of the clock that opens it.
    """
    times = sorted(segments)
    layers = []
    for event in events:
        if event["cat"] == "Node" and event["name"].endswith("_kernel_time"):
            began = start + event["ts"]
            # Both of its figures are rounded down.
            first, last = np.searchsorted(times, [began + 1, began + event["dur"] + 2], "right") - 1
            work = sum((segments[time] for time in times[first:last]), Work())
            name = event["name"].removesuffix("_kernel_time")
            layers.append(Layer(event["args"]["op_name"], name, work))
    return layers
