"""Parting a convolution where its parts come cheaper, and merging those that share an input."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ppcommon.graph.graph import Graph, rebuilt, rewritten
from ppcommon.graph.nodes import (
    ADD,
    BOTH,
    Concat,
    Constant,
    Conv,
    Node,
    Split,
    Upsample,
    Value,
    activated,
    joined,
)
from ppcommon.ops.activation import LINEAR


def convolve_before_upsampling(graph: Graph) -> Graph:
    """A 1×1 convolution commutes with upsampling, and before it has a quarter of the pixels."""

    def early(conv: Conv, parts: list[Value], layer: str) -> Value:
        return Upsample()(conv(joined([x.node.inputs[0] for x in parts]), layer=layer))

    return _parted(graph, lambda conv, x: conv.pointwise and x.op == Upsample(), early)


def convolve_constants_apart(graph: Graph) -> Graph:
    """CoordConv's term has a constant input: runtimes work it out once, whatever the batch."""
    return _parted(
        graph,
        lambda _, x: isinstance(x.op, Constant),
        lambda conv, parts, layer: conv(joined(parts), layer=layer),
    )


def _parted(
    graph: Graph,
    chosen: Callable[[Conv, Value], bool],
    term_of: Callable[[Conv, list[Value], str], Value],
) -> Graph:
    """Each convolution of a join becomes a sum: the `chosen` maps' term, and the others'."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(depthwise=False) as conv, [Value(Node(Concat(), parts))]):
                apart = np.array([chosen(conv, x) for x in parts])
                if apart.all() or not apart.any():
                    return None
                columns = np.repeat(apart, [x.shape[0] for x in parts])
                linear = replace(conv, activation=LINEAR)
                own = replace(linear, weight=conv.weight[:, columns], bias=0 * conv.bias)
                term = term_of(own, list(compress(parts, apart)), node.layer)
                others = replace(linear, weight=conv.weight[:, ~columns])
                rest = others(joined(list(compress(parts, ~apart))), layer=node.layer)
                return activated(ADD(rest, term, layer=node.layer), conv.activation, node.layer)
        return None

    return rewritten(graph, rule)


def sum_single_outputs(graph: Graph) -> Graph:
    """A wide kernel with one output becomes a depthwise one and a sum, which copy no patches."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(depthwise=False) as conv, [x]) if len(conv.weight) == 1 < conv.kernel:
                zeros, kernels = np.zeros(x.shape[0], np.float32), conv.weight.swapaxes(0, 1)
                each = Conv(kernels, zeros, conv.stride, depthwise=True)(x, layer=node.layer)
                ones = np.ones((1, x.shape[0], 1, 1), np.float32)
                return replace(conv, weight=ones, stride=1)(each, layer=node.layer)
        return None

    return rewritten(graph, rule)


def merge_siblings(graph: Graph) -> Graph:
    """1×1 convolutions of one map become one, so that a runtime packs that map only once."""
    families: dict[object, dict[Node, Conv]] = defaultdict(dict)
    for node in graph.nodes:
        if isinstance(node.op, Conv) and node.op.pointwise:
            families[node.inputs, node.op.activation][node] = node.op
    eldest = {next(iter(family)): family for family in families.values() if len(family) > 1}
    shares: dict[Node, Value] = {}

    def outputs_of(old: Node, node: Node) -> Sequence[Value]:
        if family := eldest.get(old):
            weight = np.concatenate([conv.weight for conv in family.values()])
            bias = np.concatenate([conv.bias for conv in family.values()])
            names = BOTH.join(dict.fromkeys(each.layer for each in family))
            whole = replace(family[old], weight=weight, bias=bias)(*node.inputs, layer=names)
            parts = Split(0, tuple(len(conv.weight) for conv in family.values())).node(whole)
            shares.update(zip(family, parts.outputs, strict=True))
        return [shares[old]] if old in shares else node.outputs

    return rebuilt(graph, outputs_of)
