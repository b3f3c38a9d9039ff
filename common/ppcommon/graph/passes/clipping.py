"""Readying a graph for NMS inside it."""

from dataclasses import replace

import numpy as np

from ppcommon.config import Nms
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import MINIMUM, activated, constant
from ppcommon.ops.activation import RELU


def with_nms(graph: Graph, nms: Nms) -> Graph:
    """Boxes are first clipped to the input, as postprocessing clips them before its own NMS."""
    boxes, (_, height, width) = graph.outputs["boxes"], graph.input.shape
    limits = constant(np.tile([width, height], (boxes.shape[0], 2)))
    clipped = MINIMUM(activated(boxes, RELU), limits)
    return replace(graph, outputs=graph.outputs | {"boxes": clipped}, nms=nms)
