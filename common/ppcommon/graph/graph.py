"""A graph, and the one way to make another from it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ppcommon.config import Nms
from ppcommon.graph.nodes import Input, Node, Op, Value
from ppcommon.runtime.decoding import Decoding

Kind = TypeVar("Kind", bound=Op)


@dataclass(frozen=True, eq=False)
class Graph:
    """It never changes, and nor do the arrays in it, so graphs share both freely."""

    outputs: dict[str, Value]
    batch: int | None = 1  # None for any
    nms: Nms | None = None  # if set, a writer appends it to the outputs "boxes" and "scores"
    decoding: Decoding | None = None  # what is left to do, if the outputs are the raw maps

    @cached_property
    def nodes(self) -> list[Node]:
        """Those that the outputs need, each after its inputs."""
        done: dict[Node, None] = {}
        stack = [value.node for value in self.outputs.values()][::-1]
        while stack:
            waiting = [x.node for x in stack[-1].inputs if x.node not in done]
            if waiting:
                stack += waiting[::-1]
            else:
                done[stack.pop()] = None
        return list(done)

    @cached_property
    def readers(self) -> Counter[Value]:
        """How often each value is read. Being an output counts."""
        return Counter([*(x for node in self.nodes for x in node.inputs), *self.outputs.values()])

    def ops(self, kind: type[Kind]) -> dict[Node, Kind]:
        """The nodes of one kind, in order, each with its op."""
        return {node: node.op for node in self.nodes if isinstance(node.op, kind)}

    @property
    def input(self) -> Value:
        return next(iter(self.ops(Input))).output


Pass = Callable[[Graph], Graph]
# Given a node on its rewritten inputs, and how often each of those is read: the values that take
# the place of its outputs, or None to keep it.
Rule = Callable[[Node, Mapping[Value, int]], Value | Sequence[Value] | None]


def rewritten(graph: Graph, rule: Rule) -> Graph:
    readers: Counter[Value] = Counter()

    def apply(old: Node, node: Node) -> Sequence[Value]:
        made = rule(node, readers) or node.outputs
        made = [made] if isinstance(made, Value) else made
        for before, after in zip(old.outputs, made, strict=True):
            readers[after] += graph.readers[before]
        return made

    return rebuilt(graph, apply)


def with_ops(graph: Graph, ops: Mapping[Node, Op]) -> Graph:
    """The same nodes in the same order, some of them with other ops."""
    return rebuilt(
        graph, lambda old, node: ops.get(old, node.op).node(*node.inputs, layer=node.layer).outputs
    )


def rebuilt(graph: Graph, outputs_of: Callable[[Node, Node], Sequence[Value]]) -> Graph:
    """`outputs_of` is given each node as it was, and on its new inputs."""
    new: dict[Value, Value] = {}
    for old in graph.nodes:
        node = replace(old, inputs=tuple(new[x] for x in old.inputs))
        new.update(zip(old.outputs, outputs_of(old, node), strict=True))
    return replace(graph, outputs={name: new[x] for name, x in graph.outputs.items()})
