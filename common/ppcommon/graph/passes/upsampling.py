"""Upsampling without a runtime's own layer for it."""

from ppcommon.graph.graph import Graph, with_ops
from ppcommon.graph.nodes import Upsample


def upsample_by_copying(graph: Graph) -> Graph:
    """Paddle Lite's nearest neighbour works out each number's source in floating point."""
    nearest = [node for node, op in graph.ops(Upsample).items() if op.method == "nearest"]
    return with_ops(graph, dict.fromkeys(nearest, Upsample("copies")))
