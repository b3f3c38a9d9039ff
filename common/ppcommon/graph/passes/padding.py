"""Widening maps and weights with zeros, to suit a runtime's kernels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppcommon.graph.graph import Graph, rewritten
from ppcommon.graph.nodes import Conv, Node, Value, joined, sliced


def padded(channels: int, block: int) -> int:
    return -(-channels // block) * block


def pad_outputs(graph: Graph, block: int) -> Graph:
    """Dense convolutions give whole blocks. `remove_shuffles` then drops the slice after each."""

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node.op:
            case Conv(depthwise=False) as conv:
                return sliced(_widened(node, conv, block), 0, len(conv.weight))
        return None

    return rewritten(graph, rule)


def pad_vectors(graph: Graph, block: int) -> Graph:
    """A convolution that gives a 1×1 map reads whole blocks.

    Paddle Lite's fp16 product of a matrix and a vector reads past the end of narrower weights.
    """

    def rule(node: Node, readers: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(depthwise=False) as conv, [x], [(_, 1, 1)]) if x.shape[0] % block:
                width = padded(x.shape[0], block)
                if isinstance(x.op, Conv) and not x.op.depthwise and readers[x] == 1:
                    wide = _widened(x.node, x.op, block)
                else:  # any finite numbers will do, and these have the batch's size
                    copies, rest = divmod(width, x.shape[0])
                    wide = joined([x] * copies + [sliced(x, 0, rest)] * (rest > 0))
                weight = np.pad(conv.weight, [(0, 0), (0, width - x.shape[0]), (0, 0), (0, 0)])
                return replace(conv, weight=weight)(wide, layer=node.layer)
        return None

    return rewritten(graph, rule)


def is_ragged(kernel: int, stride: int, output_width: int) -> bool:
    return (kernel, stride) == (3, 2) and output_width % 4 >= 2


def pad_ragged_kernels(graph: Graph) -> Graph:
    """A depthwise 3×3 of stride 2 becomes a 5×5, if its rows end in 2 or 3 columns after the fours.

    ncnn's fp16 kernel for ARM reads two taps of one such column from the wrong row.
    """

    def rule(node: Node, _: Mapping[Value, int]) -> Value | None:
        match node:
            case Node(Conv(depthwise=True) as conv, [x], [(_, _, width)]) if is_ragged(
                conv.kernel, conv.stride, width
            ):
                weight = np.pad(conv.weight, [(0, 0), (0, 0), (1, 1), (1, 1)])
                return replace(conv, weight=weight)(x, layer=node.layer)
        return None

    return rewritten(graph, rule)


def _widened(node: Node, conv: Conv, block: int) -> Value:
    extra = (0, padded(len(conv.weight), block) - len(conv.weight))
    weight = np.pad(conv.weight, [extra, (0, 0), (0, 0), (0, 0)])
    return replace(conv, weight=weight, bias=np.pad(conv.bias, extra))(
        *node.inputs, layer=node.layer
    )
