"""The int8 graphs to try, in order of what they cost to make."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.export.int8.equalising import equalised
from ppcommon.export.int8.quantise import grids_by_layer, quantise, trainable, with_grids
from ppcommon.export.int8.retraining import retrained
from ppcommon.export.int8.rules import Int8Rules
from ppcommon.graph.graph import Graph
from ppcommon.graph.grids import Grid
from ppcommon.graph.passes.quantisation import int8_share
from ppcommon.layers.model import Model
from ppcommon.progress import log

_CALIBRATION_PICTURES = 64


class Candidate(NamedTuple):
    graph: Graph
    trained: tuple[Model, dict[str, Grid]] | None = None  # if it took training


def candidates(
    model: Model,
    grids: dict[str, Grid],
    graph_of: Callable[[Model], Graph],
    rules: Int8Rules,
    pictures: Array,
    threads: int,
) -> Iterator[Candidate]:
    """`grids` are those that `model` was trained for, if any."""
    few = pictures[:: -(-len(pictures) // _CALIBRATION_PICTURES)]
    if grids:
        log.info("Using the grids that this checkpoint was trained for.")
        graphs = [with_grids(graph_of(model), grids, few, rules)]
    else:
        log.info("Calibrating on %d pictures.", len(few))
        model = equalised(model, few)
        graphs = quantise(graph_of(model), few, rules)
    if not int8_share(graphs[0]):
        raise UserError(
            "This model's layers are too narrow for int8 to save work on that runtime. "
            "Export it in floats."
        )
    yield Candidate(graphs[0])
    for graph in graphs[1:]:
        log.info("That is too much. Keeping more layers in float.")
        yield Candidate(graph)
    grids = grids_by_layer(graphs[-1])
    if learnable := trainable(graphs[-1], grids):
        log.info("That is too much. Training with the rounding in place, against the float model.")
        model, learned = retrained(model, learnable, rules.symmetric, pictures, threads)
        grids |= learned
        yield Candidate(with_grids(graph_of(model), grids, few, rules), (model, grids))
