"""Tuning with quantisation in the loop, against the float model.

Layer by layer, the weights are refitted so that the inputs which the quantised network really
produces give the float network's outputs. Each fit is least squares, so no rate can be wrong.
"""

import math
from dataclasses import replace

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.int8.probe import values_of
from ppcommon.graph.graph import Graph, with_ops
from ppcommon.graph.grids import integer_weights
from ppcommon.graph.nodes import Conv
from ppcommon.progress import bar

_RIDGE = 0.01  # how firmly weights are held to their own values
_ROWS_PER_INPUT = 10  # a layer that sees fewer pixels than this would only learn the pictures


def tune(graph: Graph, original: Graph, pictures: Array) -> Graph:
    """`original` is `graph` before it was quantised."""
    ideals = {
        place: node.inputs
        for place, (node, conv) in enumerate(original.ops(Conv).items())
        if conv.pointwise
        and len(pictures) * math.prod(node.output.shape[1:])
        >= _ROWS_PER_INPUT * node.inputs[0].shape[0]
    }
    for place, ideal in bar("tuning", len(ideals), iterable=ideals.items()):
        node, conv = list(graph.ops(Conv).items())[place]
        width = node.inputs[0].shape[0] + 1
        gram, cross = np.zeros((width, width)), np.zeros((width, width))
        pairs = zip(values_of(node.inputs, pictures), values_of(ideal, pictures), strict=True)
        for [seen], [wanted] in pairs:
            x = _with_ones(conv.int8.input.rounded(seen) if conv.int8 else seen)
            gram += x @ x.T
            cross += _with_ones(wanted) @ x.T
        graph = with_ops(graph, {node: _refitted(conv, gram, cross)})
    return graph


def _with_ones(values: Array) -> Array:
    """[C, H, W] → [C + 1, pixels]; the last row meets the bias."""
    flat = values.reshape(len(values), -1)
    return np.concatenate([flat, np.ones_like(flat[:1])])


def _refitted(conv: Conv, gram: Array, cross: Array) -> Conv:
    start = np.column_stack([conv.weight[:, :, 0, 0], conv.bias])
    ridge = np.diag(np.append(_RIDGE * np.diag(gram)[:-1] + 1e-6 * np.diag(gram).mean(), 0))
    fitted = np.linalg.solve(gram + ridge, (start @ (cross + ridge)).T).T
    weight = fitted[:, :-1, None, None].astype(np.float32)
    used = weight
    if conv.int8:
        integers, steps = integer_weights(weight)
        used = integers * steps[:, None, None, None]
    # The bias takes up the mean of what rounding the weights changes.
    bias = fitted[:, -1] + (weight - used)[:, :, 0, 0] @ (gram[-1, :-1] / gram[-1, -1])
    return replace(conv, weight=weight, bias=bias.astype(np.float32))
