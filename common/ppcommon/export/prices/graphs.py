"""The work of each node of a lowered graph."""

from math import prod

from ppcommon.export.prices.convolutions import work_of_convolution
from ppcommon.export.prices.kernels import Kernels
from ppcommon.export.prices.work import CALLS, ELEMENTWISE, MOVING, OVERHEAD, STEM, Work
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Node, Shape, Value


def work_of_node(on: Kernels, graph: Graph, node: Node) -> list[Work]:
    work = _own_work(on, node)
    if on.format == "ncnn":  # a layer hands a value to each of its readers
        shared = sum(graph.readers[x] > 1 for x in node.outputs)
        return [*work, Work(OVERHEAD, "share", {CALLS: shared})]
    return work + _casts(node) if on.precision == "fp16" else work


def work_of_outputs(on: Kernels, graph: Graph) -> list[Work]:
    """Handing them over as plain float32."""
    if on.format == "lite":
        return [_cast(x) for x in graph.outputs.values() if on.precision == "fp16"]
    return [
        Work(MOVING, "output", {"values": n, "packed values": n * (x.shape[0] % 4 == 0)})
        for x in graph.outputs.values()
        for n in [prod(x.shape)]
    ]


def _own_work(on: Kernels, node: Node) -> list[Work]:
    shape = node.shapes[0]
    match node.op:
        case nodes.Input():
            return []
        case nodes.Constant() if on.format == "lite":
            return []
        case nodes.Conv(stride=stride, depthwise=depthwise, activation=activation) as conv:
            widths, size = (node.inputs[0].shape[0], shape[0]), (shape[1], shape[2])
            return work_of_convolution(
                on, *widths, conv.kernel, stride, depthwise, size, activation
            )
        case nodes.Shift():
            return [Work(STEM, "shift", {"values": prod(shape)})]
        case nodes.MaxPool(kernel, stride):
            return [_over(STEM, f"max {kernel}x{kernel}/{stride}", shape, rows=prod(shape[:2]))]
        case nodes.Mean():
            whole = node.inputs[0].shape
            return [_over(ELEMENTWISE, "mean", whole, ragged=_ragged(on, whole))]
        case nodes.Activate(activation):
            return [_over(ELEMENTWISE, activation.kind, shape)]
        case nodes.Arithmetic():
            if node.inputs[1].shape != shape:
                return [_over(ELEMENTWISE, "gate", shape, ragged=_ragged(on, shape))]
            name = "arithmetic" if node.output.is_map else "arithmetic of rows"
            return [_over(ELEMENTWISE, name, shape)]
        case nodes.Concat(axis):
            packed = all(x.is_map and x.shape[0] % on.padding == 0 for x in node.inputs)
            name = "join" if packed or on.format == "lite" else "join unpacked"
            return [_copy(name, shape, axis, len(node.inputs))]
        case nodes.Split(axis, sizes):
            return [_copy("split", node.inputs[0].shape, axis, len(sizes))]
        case nodes.Upsample("copies"):
            channels, height, width = node.inputs[0].shape
            return [
                _transpose(channels * height, width),
                _copy("join", (width, 2 * channels * height), 1, 2),
                _transpose(2 * width, channels * height),
                _copy("join", (channels * height, 4 * width), 1, 2),
            ]
        case nodes.Upsample(method):
            return [_over(MOVING, method, shape, rows=prod(shape[:2]))]
        case nodes.Cells():
            return [_transpose(shape[1], shape[0])]
        case nodes.Regroup():
            return [_over(MOVING, "regroup", shape)]
    return [Work(ELEMENTWISE, type(node.op).__name__.lower(), {"values": prod(shape), CALLS: 1})]


def _over(kind: str, kernel: str, shape: Shape, **more: float) -> Work:
    channels = shape[0] if len(shape) == 3 else 0
    return Work(kind, kernel, {"values": prod(shape), "channels": channels, CALLS: 1, **more})


def _ragged(on: Kernels, shape: Shape) -> int:
    """The values that are left in the channels after their whole vectors."""
    return shape[0] * (prod(shape[1:]) % on.lanes)


def _copy(kernel: str, whole: Shape, axis: int, parts: int) -> Work:
    runs = parts * prod(whole[:axis]) * (axis > 0)
    return Work(MOVING, kernel, {"values": prod(whole), "parts": parts, "runs": runs, CALLS: 1})


def _transpose(rows: int, columns: int) -> Work:
    ragged = rows * columns - (rows - rows % 4) * (columns - columns % 4)
    return Work(MOVING, "transpose", {"values": rows * columns, "ragged values": ragged, CALLS: 1})


def _casts(node: Node) -> list[Work]:
    """Lite splits in fp32, and joins in the precision of the first part."""
    match node.op:
        case nodes.Input():
            return [_cast(node.output)]
        case nodes.Concat():
            odd = [x for x in node.inputs if _is_fp32(x) != _is_fp32(node.output)]
            return [Work(MOVING, "mixed join", {"values": prod(x.shape), CALLS: 1}) for x in odd]
    return [_cast(x) for x in node.inputs if _is_fp32(x) != isinstance(node.op, nodes.Split)]


def _is_fp32(x: Value) -> bool:
    if isinstance(x.op, nodes.Concat):
        return _is_fp32(x.node.inputs[0])
    return isinstance(x.op, nodes.Split)


def _cast(x: Value) -> Work:
    return Work(MOVING, "cast", {"values": prod(x.shape), CALLS: 1})
