"""Tuning with quantisation in the loop, against the float model.

Layer by layer, the weights are refitted so that the inputs which the quantised network really
produces give the float network's outputs. Each fit is least squares, so no rate can be wrong.
"""

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.graph import Graph, Node
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.scheme import integer_weights
from ppcommon.progress import bar

_RIDGE = 0.01  # how firmly weights are held to their own values
_ROWS_PER_INPUT = 10  # a layer that sees fewer pixels than this would only learn the pictures


def tune(graph: Graph, original: Graph, pictures: Array) -> None:
    """`original` is a float copy of `graph`, equalised as it is, with its nodes in the same order."""
    pairs = [
        (ours, theirs)
        for ours, theirs in zip(graph.nodes, original.nodes, strict=True)
        if ours.kind == "conv"
        and ours["weight"].shape[2:] == (1, 1)
        and ours["stride"] == 1
        and len(pictures) * ours.shape[1] * ours.shape[2]
        >= _ROWS_PER_INPUT * ours.inputs[0].shape[0]
    ]
    for ours, theirs in bar("tuning", len(pairs), iterable=pairs):
        real, ideal = (
            values_of(graph, ours.inputs, pictures),
            values_of(original, theirs.inputs, pictures),
        )
        width = ours.inputs[0].shape[0] + 1
        gram, cross = np.zeros((width, width)), np.zeros((width, width))
        for [seen], [wanted] in zip(real, ideal, strict=True):
            scheme = ours.attributes.get("int8")
            x, y = _with_ones(scheme.input.rounded(seen) if scheme else seen), _with_ones(wanted)
            gram += x @ x.T
            cross += y @ x.T
        _refit(ours, theirs, gram, cross)


def _with_ones(values: Array) -> Array:
    """[C, H, W] → [C + 1, pixels]; the last row meets the bias."""
    flat = values.reshape(len(values), -1)
    return np.concatenate([flat, np.ones_like(flat[:1])])


def _refit(node: Node, original: Node, gram: Array, cross: Array) -> None:
    start = np.column_stack([original["weight"][:, :, 0, 0], original["bias"]])
    ridge = np.diag(np.append(_RIDGE * np.diag(gram)[:-1] + 1e-6 * np.diag(gram).mean(), 0))
    fitted = np.linalg.solve(gram + ridge, (start @ (cross + ridge)).T).T
    weight = fitted[:, :-1, None, None].astype(np.float32)
    used = weight
    if node.attributes.get("int8"):
        integers, steps = integer_weights(weight)
        used = integers * steps[:, None, None, None]
    # The bias takes up the mean of what rounding the weights changes.
    bias = fitted[:, -1] + (weight - used)[:, :, 0, 0] @ (gram[-1, :-1] / gram[-1, -1])
    node.attributes |= {"weight": weight, "bias": bias.astype(np.float32)}
