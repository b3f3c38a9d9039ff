"""An export's arrays have no names of use. Each convolution is known by its place in the graph.

Two networks with the same wiring have the same convolutions, with the same strides and
activations, and each of them reads what the same others made.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from ppcommon.arrays import Weights
from ppcommon.errors import UserError
from ppcommon.graph import nodes
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model
from ppcommon.weights.kernels import Kernel, kernel_of


@dataclass
class Link:
    """One convolution."""

    stride: int
    sources: frozenset[str]  # the nearest convolutions whose results reach it
    activation: str = "linear"


Wiring = dict[str, Link]  # by layer, each after its sources


def activation_name(kind: str, slope: float = 0.0) -> str:
    return f"{kind} {slope:.3g}" if slope else kind


def last_layers(wiring: Wiring) -> list[str]:
    read = {source for link in wiring.values() for source in link.sources}
    return [layer for layer in wiring if layer not in read]


def renamed_for(model: Model, weights: Weights, wiring: Wiring, source: str) -> Weights:
    """Weights that `wiring` joins, under the names of the model's layers in the same places."""
    numbers: dict[Hashable, int] = {}
    own, state = _wiring_of(model), model.state_dict()
    ours = _places(own, {layer: kernel_of(state, layer) for layer in own}, numbers)
    kernels = {layer: kernel_of(weights, layer) for layer in wiring}
    theirs = _places(wiring, kernels, numbers)
    layer_at = {place: layer for layer, place in ours.items()}
    if sorted(theirs.values()) != sorted(layer_at):
        reached = {before for before, _ in layer_at}
        odd = next((layer for layer in wiring if theirs[layer][0] not in reached), None)
        how = "it lacks some layers"
        if odd is not None:
            how = f"its convolution {int(odd) + 1} ({kernels[odd]}, {wiring[odd].activation}) has no match"
        raise UserError(f"{source} is a graph of another architecture: {how}.")
    parts = (name.partition(".") for name in weights)
    return {
        f"{layer_at[theirs[layer]]}.{part}": weights[f"{layer}.{part}"] for layer, _, part in parts
    }


def _places(
    wiring: Wiring, kernels: dict[str, Kernel], numbers: dict[Hashable, int]
) -> dict[str, tuple[int, int]]:
    """Each layer's number for all that leads to it, and for all that follows, which tells apart
    two layers that read the same map. `numbers` is shared by the graphs that are compared."""

    def number(*description: Hashable) -> int:
        return numbers.setdefault(description, len(numbers))

    before: dict[str, int] = {}
    for layer, link in wiring.items():
        sources = tuple(sorted(before[source] for source in link.sources))
        before[layer] = number(kernels[layer], link.stride, link.activation, sources)
    places, readers = {}, defaultdict[str, list[int]](list)
    for layer, link in reversed(wiring.items()):
        after = number(before[layer], tuple(sorted(readers[layer])))
        places[layer] = before[layer], after
        for source in link.sources:
            readers[source].append(after)
    return places


def _wiring_of(model: Model) -> Wiring:
    wiring: Wiring = {}
    sources: dict[nodes.Node, frozenset[str]] = {}
    results: dict[nodes.Node, str] = {}  # the layer whose result a node is, before any activation
    for node in trace(model, (64, 64), decoded=False).nodes:
        sources[node] = frozenset().union(*(sources[x.node] for x in node.inputs))
        layer = results.get(node.inputs[0].node) if node.inputs else None
        match node.op:
            case nodes.Weighted(stride=stride):
                wiring[node.layer] = Link(stride, sources[node])
                sources[node], results[node] = frozenset([node.layer]), node.layer
            case nodes.Normalise() if layer:
                results[node] = layer
            case nodes.Activate(activation) if layer:
                wiring[layer].activation = activation_name(*activation)
            case nodes.HardSigmoid(slope) if layer:
                wiring[layer].activation = activation_name("hardsigmoid", slope)
            case nodes.Sigmoid() if layer:
                wiring[layer].activation = "sigmoid"
    return wiring
