"""Wide maxima as chains of narrow ones."""

from collections.abc import Mapping
from functools import cache

from ppcommon.graph.graph import Graph, rewritten
from ppcommon.graph.nodes import MaxPool, Node, Value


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
