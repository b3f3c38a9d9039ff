"""Pools as the layers that runtimes have fast kernels for."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from ppcommon.graph.graph import Graph, rewritten
from ppcommon.graph.nodes import Conv, Halve, MaxPool, Node, Value


def pool_by_threes(graph: Graph) -> Graph:
    """Runtimes have a fast kernel only for 3×3, and a pyramid's windows can share their steps."""

    @cache
    def pooled(x: Value, size: int) -> Value:
        return x if size == 1 else MaxPool(3, 1)(pooled(x, size - 2))

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(MaxPool(size, 1), [x]) if size > 3:
                return pooled(x, size)
        return None

    return rewritten(graph, rule)


def halve_by_convolving(graph: Graph) -> Graph:
    """On ARM, a mean of 2×2 takes 15 to 700 instructions, and a depthwise 3×3 under 10."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Halve(), [x], [(channels, _, _)]):
                weight = np.zeros((channels, 1, 3, 3), np.float32)
                weight[:, :, 1:, 1:] = 0.25
                bias = np.zeros(channels, np.float32)
                return Conv(weight, bias, stride=2, depthwise=True)(x, layer=node.layer)
        return None

    return rewritten(graph, rule)
