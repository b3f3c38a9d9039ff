"""From a float graph to an int8 one: by measuring it, or by the grids that training gave."""

from collections.abc import Mapping

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.export.int8.choice import Savings, choose
from ppcommon.export.int8.probe import network_of
from ppcommon.export.int8.ranges import calibrate
from ppcommon.export.int8.rules import Int8Rules
from ppcommon.graph.graph import Graph
from ppcommon.graph.grids import Grid
from ppcommon.graph.nodes import Conv, Input, Node
from ppcommon.graph.passes.quantisation import quantised
from ppcommon.ops.harm import harm
from ppcommon.progress import bar

_PROBES = 8  # pictures that each layer's harm is measured on


def quantise(graph: Graph, pictures: Array, rules: Int8Rules) -> list[Graph]:
    """A bold graph and, if it differs, a careful one. `pictures` [N, H, W, 3] are like the real ones."""
    convs, savings = graph.ops(Conv), Savings(graph, rules.prices)
    schemes = calibrate({n: convs[n] for n in savings.cheapest()}, pictures, rules.symmetric)
    probes = pictures[:: max(1, len(pictures) // _PROBES)][:_PROBES]
    expected = network_of(graph)(probes)
    harms = {
        node: sum(harm(expected, network_of(quantised(graph, {node: schemes[node]}))(probes)))
        for node in bar("measuring layers", len(schemes), iterable=schemes)
    }
    choices = dict.fromkeys(tuple(choose(savings, harms, share)) for share in rules.given_up)
    return [quantised(graph, {node: schemes[node] for node in chosen}) for chosen in choices]


def grids_by_layer(graph: Graph) -> dict[str, Grid]:
    """For the model's layers. One that a pass has parted gets the widest of its parts' grids."""
    grids: dict[str, Grid] = {}
    for node, conv in graph.ops(Conv).items():
        if conv.int8 and not _is_second_half(node):
            for layer in node.layers:
                grids[layer] = max(conv.int8.input, grids.get(layer, conv.int8.input))
    return grids


def trainable(graph: Graph, grids: Mapping[str, Grid]) -> dict[str, Grid]:
    """All but the stem's: the model scales the pixels that it reads, and the graph does not."""
    stems = {
        node.layer
        for node in graph.ops(Conv)
        if any(isinstance(x.op, Input) for x in node.inputs[0].node.inputs)
    }
    return {layer: grid for layer, grid in grids.items() if layer not in stems}


def with_grids(graph: Graph, grids: Mapping[str, Grid], pictures: Array, rules: Int8Rules) -> Graph:
    """The layers that have `grids` run in int8 on those. Only what is left to know is measured."""
    convs = graph.ops(Conv)
    layers = {layer for node in convs for layer in node.layers}
    for layer, grid in grids.items():
        if layer not in layers or (rules.symmetric and grid.zero != 128):
            raise UserError(f"The checkpoint is damaged: its int8 grid for '{layer}' does not fit.")
    chosen = [node for node in Savings(graph, rules.prices).cheapest() if node.layers[0] in grids]
    # By map, not by reader: Paddle Lite gives all of a map's readers the first one's grid.
    known = {node.inputs[0]: grids[node.layers[0]] for node in chosen if not _is_second_half(node)}
    schemes = calibrate({node: convs[node] for node in chosen}, pictures, rules.symmetric, known)
    return quantised(graph, schemes)


def _is_second_half(node: Node) -> bool:
    """A pass has made two convolutions of one layer, and the model has no map between them."""
    source = node.inputs[0].node
    return isinstance(source.op, Conv) and source.layer == node.layer
