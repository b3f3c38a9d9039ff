"""Which convolutions run in int8: all but those that cost the most accuracy for their size."""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.graph import Graph, Node, multiply_adds
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.ranges import calibrate
from ppcommon.progress import bar

_FLOAT_WORK = 0.19  # the most of the multiply-adds that stays in float
_FLOAT_WEIGHTS = 0.08  # and of the weights, each of which then takes four bytes
_PROBES = 8  # pictures that each layer's harm is measured on


def quantise(graph: Graph, pictures: Array, symmetric: bool) -> None:
    """Mark the graph's convolutions, given preprocessed pictures [N, H, W, 3] like the real ones."""
    convs = [
        node for node in graph.nodes if node.kind == "conv" and node.inputs[0].kind != "constant"
    ]
    schemes = calibrate(graph, convs, pictures, symmetric)
    probes = pictures[:: max(1, len(pictures) // _PROBES)][:_PROBES]
    expected = list(values_of(graph, graph.outputs, probes))
    harm = {}
    for conv in bar("measuring layers", len(convs), iterable=convs):
        conv.attributes["int8"] = schemes[conv]
        harm[conv] = sum(map(_difference, expected, values_of(graph, graph.outputs, probes)))
        del conv.attributes["int8"]

    every = [node for node in graph.nodes if multiply_adds(node)]
    totals = np.sum([_size(node) for node in every], axis=0)
    limits = totals * (_FLOAT_WORK, _FLOAT_WEIGHTS)
    spent = np.sum([(0, 0), *(_size(node) for node in every if node not in harm)], axis=0)
    for conv in sorted(convs, key=lambda node: -harm[node] / (_size(node) / limits).sum()):
        if (spent + _size(conv) <= limits).all():
            spent = spent + _size(conv)
        else:
            conv.attributes["int8"] = schemes[conv]


def _size(node: Node) -> tuple[int, int]:
    return multiply_adds(node), node["weight"].size


def _difference(expected: list[Array], found: list[Array]) -> float:
    """Squared changes in scores, and in likely boxes as shares of their size."""
    (boxes, scores), (other_boxes, other_scores) = expected, found
    moved = (other_boxes - boxes) / np.tile(boxes[:, 2:] - boxes[:, :2] + 8, 2)
    return float(
        np.square(other_scores - scores).sum()
        + scores.max(axis=1) ** 2 @ np.square(4 * moved).sum(axis=1)
    )
