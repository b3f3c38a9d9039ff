"""Looking inside a graph as it runs, on onnxruntime."""

from collections.abc import Iterable, Iterator

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.formats.onnx import INPUT, to_onnx
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Value
from ppcommon.runtime.backends.onnxruntime import cpu_session
from ppcommon.runtime.decoding import decode
from ppcommon.runtime.pipeline import Network


def values_of(values: Iterable[Value], pictures: Array) -> Iterator[list[Array]]:
    """For each picture [H, W, 3] in turn, what `values` hold."""
    graph = Graph({f"probe_{index}": value for index, value in enumerate(values)})
    session = cpu_session(to_onnx(graph).SerializeToString())
    for pixels in pictures:
        yield [array[0] for array in session.run(None, {INPUT: pixels[None]})]


def network_of(graph: Graph) -> Network:
    """Boxes and scores, whether the graph decodes them or not."""
    session = cpu_session(to_onnx(Graph(graph.outputs)).SerializeToString())

    def run(pictures: Array, floor: float = 0.0) -> tuple[Array, Array]:
        each = [session.run(None, {INPUT: pixels[None]}) for pixels in pictures]
        outputs = [np.concatenate(parts) for parts in zip(*each, strict=True)]
        if graph.decoding:
            return decode(graph.decoding, outputs, floor)
        return outputs[0], outputs[1]

    return run
