"""Which convolutions run in int8: all but those that cost the most accuracy for their size."""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.int8.probe import network_of
from ppcommon.export.int8.ranges import calibrate
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Constant, Conv, Weighted
from ppcommon.graph.passes.cost import multiply_adds
from ppcommon.graph.passes.quantisation import quantised
from ppcommon.progress import bar

_FLOAT_WORK = 0.19  # the most of the multiply-adds that stays in float
_FLOAT_WEIGHTS = 0.08  # and of the weights, each of which then takes four bytes
_PROBES = 8  # pictures that each layer's harm is measured on


def quantise(graph: Graph, pictures: Array, symmetric: bool) -> Graph:
    """Given preprocessed pictures [N, H, W, 3] like the real ones."""
    convs = {n: op for n, op in graph.ops(Conv).items() if not isinstance(n.inputs[0].op, Constant)}
    schemes = calibrate(convs, pictures, symmetric)
    probes = pictures[:: max(1, len(pictures) // _PROBES)][:_PROBES]
    expected = network_of(graph)(probes)
    harm = {
        node: _difference(expected, network_of(quantised(graph, {node: schemes[node]}))(probes))
        for node in bar("measuring layers", len(convs), iterable=convs)
    }
    sizes = {
        n: np.array([multiply_adds(n), op.weight.size]) for n, op in graph.ops(Weighted).items()
    }
    limits = np.sum(list(sizes.values()), axis=0) * (_FLOAT_WORK, _FLOAT_WEIGHTS)
    spent = sum(size for node, size in sizes.items() if node not in harm)
    for node in sorted(convs, key=lambda node: -harm[node] / (sizes[node] / limits).sum()):
        if (spent + sizes[node] <= limits).all():
            spent = spent + sizes[node]
            del schemes[node]
    return quantised(graph, schemes)


def _difference(expected: tuple[Array, Array], found: tuple[Array, Array]) -> float:
    """Squared changes in scores, and in likely boxes as shares of their size."""
    (boxes, scores), (other_boxes, other_scores) = expected, found
    moved = (other_boxes - boxes) / np.tile(boxes[..., 2:] - boxes[..., :2] + 8, 2)
    of_boxes = scores.max(axis=2) ** 2 * np.square(4 * moved).sum(axis=2)
    return float(np.square(other_scores - scores).sum() + of_boxes.sum())
