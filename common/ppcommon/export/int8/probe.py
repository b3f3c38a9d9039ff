"""Looking inside a graph as it runs, on onnxruntime."""

from collections.abc import Iterator, Sequence

from ppcommon.arrays import Array
from ppcommon.export.formats.onnx import to_onnx
from ppcommon.export.graph import Graph, Node, in_order
from ppcommon.runtime.backends.onnxruntime import cpu_session


def values_of(graph: Graph, nodes: Sequence[Node], pictures: Array) -> Iterator[list[Array]]:
    """For each picture [H, W, 3] in turn, the values of `nodes`."""
    outputs = list(dict.fromkeys(nodes))
    session = cpu_session(
        to_onnx(Graph(in_order(outputs), graph.input, outputs)).SerializeToString()
    )
    for pixels in pictures:
        values = dict(
            zip(outputs, session.run(None, {graph.input.name: pixels[None]}), strict=True)
        )
        yield [values[node][0] for node in nodes]
