"""From a model to the graph that a target writes."""

from dataclasses import replace

from ppcommon.export.options import ExportOptions
from ppcommon.export.targets import Target
from ppcommon.graph.graph import Graph
from ppcommon.graph.passes.clipping import with_nms
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model
from ppcommon.runtime.card import Card


def graph_for(model: Model, card: Card, target: Target, options: ExportOptions) -> Graph:
    graph = trace(model, card.size, decoded=options.decode == "graph")
    graph = replace(graph, batch=options.batch or None)
    return target.lowered(with_nms(graph, card.nms) if options.nms else graph)
