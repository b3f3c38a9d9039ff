"""Putting convolutions in int8, and imitating that in float."""

from collections.abc import Mapping
from dataclasses import replace

from ppcommon.graph.graph import Graph, rewritten, with_ops
from ppcommon.graph.grids import Int8, integer_weights
from ppcommon.graph.nodes import Conv, Node, Round, Value
from ppcommon.graph.passes.cost import flops, multiply_adds


def quantised(graph: Graph, schemes: Mapping[Node, Int8]) -> Graph:
    """The same nodes in the same order, with these convolutions in int8."""
    convs, schemes = graph.ops(Conv), dict(schemes)
    for giver, taker in links(graph):
        if giver in schemes and taker in schemes:
            schemes[giver] = schemes[giver]._replace(handed_on=schemes[taker].input)
    return with_ops(
        graph, {node: replace(convs[node], int8=each) for node, each in schemes.items()}
    )


def links(graph: Graph) -> list[tuple[Node, Node]]:
    """Each convolution whose map only one other reads, with that one. In int8 no floats lie between."""
    convs = graph.ops(Conv)
    return [
        (giver, taker)
        for taker in convs
        if (giver := taker.inputs[0].node) in convs and graph.readers[giver.output] == 1
    ]


def in_floats(graph: Graph) -> Graph:
    """The same symmetric rounding of inputs and weights, computed in float."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(int8=Int8(grid)) as conv, [x]):
                integers, steps = integer_weights(conv.weight)
                weight = integers * (steps * grid.step)[:, None, None, None]
                return replace(conv, weight=weight, int8=None)(
                    Round(grid.step)(x), layer=node.layer
                )
        return None

    return rewritten(graph, rule)


def int8_share(graph: Graph) -> float:
    """Of the multiply-adds."""
    convs = [node for node, conv in graph.ops(Conv).items() if conv.int8]
    return 2 * sum(map(multiply_adds, convs)) / flops(graph)
