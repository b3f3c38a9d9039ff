"""Where maps and rows are cut."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ppcommon.graph.graph import Graph, rebuilt, rewritten
from ppcommon.graph.nodes import Cells, Concat, Node, Slice, Split, Value, joined


def split_before_transposing(graph: Graph) -> Graph:
    """Columns of a head's rows are channels of its maps, which `remove_shuffles` parts for free."""

    def rule(node: Node, _: Mapping[Value, int]) -> Sequence[Value] | None:
        match node:
            case Node(Split(1, sizes), [Value(Node(Concat(0), levels))]) if all(
                x.op == Cells() for x in levels
            ):
                parts = [Split(0, sizes).node(*x.node.inputs).outputs for x in levels]
                return [Concat(0)(*map(Cells(), maps)) for maps in zip(*parts, strict=True)]
        return None

    return rewritten(graph, rule)


def slices_to_splits(graph: Graph) -> Graph:
    """All the slices of a map become one split. Paddle Lite's slice divides for every element."""
    cuts: dict[Value, set[int]] = defaultdict(set)
    for node in graph.nodes:
        if isinstance(node.op, Slice):
            cuts[node.inputs[0]] |= {0, node.op.start, node.op.stop, node.inputs[0].shape[0]}
    splits: dict[Value, Node] = {}
    pieces: dict[Value, list[Value]] = {}  # of each slice

    def outputs_of(old: Node, node: Node) -> Sequence[Value]:
        match node.op:
            case Slice(start, stop):
                source, edges = old.inputs[0], sorted(cuts[old.inputs[0]])
                if source not in splits:
                    sizes = tuple(b - a for a, b in pairwise(edges))
                    splits[source] = Split(0, sizes).node(*node.inputs)
                pieces[old.output] = splits[source].outputs[edges.index(start) : edges.index(stop)]
                return [joined(pieces[old.output])]
            case Concat(0):  # takes the pieces themselves, so that they are copied once
                pairs = zip(old.inputs, node.inputs, strict=True)
                parts = [piece for before, x in pairs for piece in pieces.get(before, [x])]
                return [node.op(*parts, layer=node.layer)]
        return node.outputs

    return rebuilt(graph, outputs_of)
