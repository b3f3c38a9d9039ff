"""Which channels of a traced model are the same ones, and so must be kept or dropped together."""

from dataclasses import dataclass
from fractions import Fraction

from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Node, Value

_NORM_TENSORS = ("weight", "bias", "mean", "variance")


@dataclass(eq=False)
class Group:
    """The outputs of one dense convolution, wherever they go."""

    size: int
    pinned: bool = False  # something reads these channels by their places


@dataclass(frozen=True)
class Wiring:
    """The groups along a tensor's first axis and, of a dense kernel, along its second."""

    axes: list[list[Group]]
    stride: int  # of the map that it makes; 0 for a single pixel


def wiring_of(graph: Graph) -> dict[str, Wiring]:
    """Of every tensor of a graph of raw maps, as it was traced, by the tensor's name."""
    flow = _Flow()
    for node in graph.nodes:
        flow.follow(node)
    flow.pin(*graph.outputs.values())
    wiring: dict[str, Wiring] = {}
    for node in graph.nodes:
        if isinstance(node.op, nodes.Weighted | nodes.Normalise):
            own, stride = flow.groups_of(node.output), int(flow.strides[node.output])
            names = _NORM_TENSORS if isinstance(node.op, nodes.Normalise) else _NORM_TENSORS[:2]
            wiring |= {f"{node.layer}.{name}": Wiring([own], stride) for name in names}
            if _is_dense(node):
                inputs = flow.groups_of(node.inputs[0])
                wiring[f"{node.layer}.weight"] = Wiring([own, inputs], stride)
    return wiring


def _is_dense(node: Node) -> bool:
    depthwise = isinstance(node.op, nodes.Conv) and node.op.depthwise
    return isinstance(node.op, nodes.Weighted) and not depthwise


class _Flow:
    """Each value's groups and stride."""

    def __init__(self) -> None:
        self._groups: dict[Value, list[Group]] = {}
        self._same: dict[Group, list[Group]] = {}  # a group that turned out to be other ones
        self.strides: dict[Value, Fraction] = {}

    def groups_of(self, x: Value) -> list[Group]:
        return self._resolved(self._groups[x])

    def pin(self, *values: Value) -> None:
        for x in values:
            for group in self.groups_of(x):
                group.pinned = True

    def follow(self, node: Node) -> None:
        for y in node.outputs:
            self._groups[y] = self._groups_after(node, y)
            self.strides[y] = (self.strides[node.inputs[0]] if node.inputs else 1) * _step(node.op)

    def _groups_after(self, node: Node, y: Value) -> list[Group]:
        if _is_dense(node):
            self.pin(*node.inputs[1:])
            return [Group(y.shape[0])]
        match node.op:
            case nodes.Concat():
                return [group for x in node.inputs for group in self._groups[x]]
            case nodes.Input() | nodes.Constant() | nodes.Split() | nodes.Interleave():
                self.pin(*node.inputs)
                return [Group(y.shape[0], pinned=True)]
            case nodes.Arithmetic():
                self._unite(*node.inputs)
        return self._groups[node.inputs[0]]

    def _unite(self, a: Value, b: Value) -> None:
        """Channels that are added or multiplied are the same. One group may match several."""
        ours, theirs = self.groups_of(a), self.groups_of(b)
        if [group.size for group in ours] == [group.size for group in theirs]:
            pairs = [(other, [group]) for group, other in zip(ours, theirs, strict=True)]
        elif len(theirs) == 1:
            pairs = [(theirs[0], ours)]
        else:
            self.pin(a, b)
            return
        for other, groups in pairs:
            if groups != [other]:
                self._same[other] = groups
                for group in groups:
                    group.pinned |= other.pinned

    def _resolved(self, groups: list[Group]) -> list[Group]:
        return [
            each
            for group in groups
            for each in (self._resolved(self._same[group]) if group in self._same else [group])
        ]


def _step(op: nodes.Op) -> Fraction:
    """What `op` multiplies the stride by."""
    match op:
        case nodes.Window():
            return Fraction(op.stride)
        case nodes.Halve():
            return Fraction(2)
        case nodes.Upsample():
            return Fraction(1, 2)
    return Fraction(not isinstance(op, nodes.Mean))
