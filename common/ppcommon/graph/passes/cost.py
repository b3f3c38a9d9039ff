"""What a graph costs."""

import math
from typing import NamedTuple

from ppcommon.arrays import Size
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Node, Weighted
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model


class Cost(NamedTuple):
    parameters: int
    flops: int  # twice the convolutions' multiply-adds, before anything that exports pad or save


def multiply_adds(node: Node) -> int:
    if not isinstance(node.op, Weighted):
        return 0
    return node.op.weight.size * math.prod(node.output.shape[1:])


def flops(graph: Graph) -> int:
    return 2 * sum(map(multiply_adds, graph.nodes))


def cost_of(model: Model, size: Size) -> Cost:
    parameters = sum(math.prod(tensor.shape) for tensor in model.parameters())
    return Cost(parameters, flops(trace(model, size, decoded=False)))
