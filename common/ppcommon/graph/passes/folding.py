"""Taking normalisation and activations into the convolutions beside them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppcommon.graph.graph import Graph, rewritten
from ppcommon.graph.nodes import (
    ADD,
    Activate,
    Conv,
    Node,
    Normalise,
    Shift,
    Value,
    Weighted,
    constant,
)
from ppcommon.ops.activation import LINEAR


def fold_norms(graph: Graph) -> Graph:
    """BatchNorm goes into the weights of the convolution before it."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Normalise(scale, shift), [Value(Node(Weighted() as conv) as source)]) if (
                conv.activation == LINEAR
            ):
                weight = (conv.weight * scale[:, None, None, None]).astype(np.float32)
                bias = (conv.bias * scale + shift).astype(np.float32)
                return replace(conv, weight=weight, bias=bias)(*source.inputs, layer=source.layer)
        return None

    return rewritten(graph, rule)


def fold_input_scale(graph: Graph) -> Graph:
    """The input's scale goes into the weights after it.

    Its mean stays a shift: in the bias, it would be wrong along the zero-padded borders.
    """

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(depthwise=False) as conv, [Value(Node(Normalise(scale, shift), [x]))]):
                centred = Shift((shift / scale).astype(np.float32))(x)
                weight = (conv.weight * scale[:, None, None]).astype(np.float32)
                return replace(conv, weight=weight)(centred, layer=node.layer)
        return None

    return rewritten(graph, rule)


def shift_whole_rows(graph: Graph) -> Graph:
    """onnxruntime's int8 puts the channels last, and then adds three numbers at a time."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Shift(values), [x], [(_, _, width)]):
                return ADD(x, constant(np.tile(values[:, None, None], width)), layer=node.layer)
        return None

    return rewritten(graph, rule)


def fuse_activations(graph: Graph) -> Graph:
    """An activation becomes a part of the convolution that it alone reads."""

    def rule(node: Node, readers: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Activate(activation), [Value(Node(Weighted() as conv) as source) as x]) if (
                conv.activation == LINEAR and readers[x] == 1
            ):
                return replace(conv, activation=activation)(*source.inputs, layer=source.layer)
        return None

    return rewritten(graph, rule)
