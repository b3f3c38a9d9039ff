"""Which convolutions run in int8: those that it makes cheaper, less the few that suffer most."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Constant, Conv, Node
from ppcommon.graph.passes.cost import multiply_adds
from ppcommon.graph.passes.quantisation import links


@dataclass(frozen=True)
class Prices:
    """In instructions on ARM, against the same runtime's floats. docs/arm.md has the method."""

    # Saved for each multiply-add. Floats have Winograd's method for a dense 3×3 of stride 1.
    dense: float
    winograd: float
    depthwise: float
    # Spent on each number that enters and that leaves, and on each layer.
    entering: float
    leaving: float
    layer: float
    chained: float  # saved for each number that passes between two int8 layers

    def saving(self, node: Node, conv: Conv) -> float:
        dense = self.winograd if (conv.kernel, conv.stride) == (3, 1) else self.dense
        return (
            multiply_adds(node) * (self.depthwise if conv.depthwise else dense)
            - math.prod(node.inputs[0].shape) * self.entering
            - math.prod(node.output.shape) * self.leaving
            - self.layer
        )


class Savings:
    """What int8 saves in one graph."""

    def __init__(self, graph: Graph, prices: Prices) -> None:
        self._alone = {
            node: prices.saving(node, conv)
            for node, conv in graph.ops(Conv).items()
            if not isinstance(node.inputs[0].op, Constant)  # runtimes work those out once
        }
        self._links = {
            pair: prices.chained * math.prod(pair[0].output.shape) for pair in links(graph)
        }

    def of(self, chosen: Collection[Node]) -> float:
        chains = (gain for (a, b), gain in self._links.items() if a in chosen and b in chosen)
        return sum(self._alone[node] for node in chosen) + sum(chains)

    def share_of(self, node: Node, chosen: Collection[Node]) -> float:
        """What would be lost if `node` alone went back to float, and broke its chains."""
        own = (pair for pair in self._links if node in pair and all(n in chosen for n in pair))
        return self._alone[node] + sum(self._links[pair] for pair in own)

    def cheapest(self) -> list[Node]:
        """The int8 layers that save the most. Links form paths, so each is solved from its start."""
        giver_of = {taker: giver for giver, taker in self._links if giver in self._alone}
        best: dict[
            Node, tuple[list[Node], list[Node]]
        ] = {}  # of a path so far: without it, with it
        for node in self._alone:
            options = best.pop(giver_of[node]) if node in giver_of else ([],)
            best[node] = max(options, key=self.of), max(([*o, node] for o in options), key=self.of)
        return [node for options in best.values() for node in max(options, key=self.of)]


def choose(savings: Savings, harm: Mapping[Node, float], given_up: float) -> list[Node]:
    """`harm` is what each of the cheapest layers does to the outputs, alone in int8. The worst stay
    in float, at the cost of a share `given_up` of the saving."""
    chosen = set(harm)
    floor = (1 - given_up) * savings.of(chosen)
    for node in sorted(harm, key=lambda n: -harm[n] / max(savings.share_of(n, chosen), 1)):
        if savings.of(chosen - {node}) >= floor:
            chosen.remove(node)
    return [node for node in harm if node in chosen]
