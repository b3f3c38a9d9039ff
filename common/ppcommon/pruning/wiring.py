"""Where each channel of a traced model is made, and which convolutions read it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from ppcommon.arrays import Size
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Node, Value
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model
from ppcommon.ops.activation import LINEAR, Activation

_PICTURE = "picture"


class Channel(NamedTuple):
    maker: str  # a dense convolution
    place: int


@dataclass(frozen=True)
class Convolution:
    name: str
    inputs: list[Channel]
    outputs: list[Channel]  # a depthwise layer's are its inputs, and a gate's those that it scales
    kernel: int
    stride: int
    depthwise: bool
    activation: Activation
    size: Size  # of its output
    normalised: bool  # by BatchNorm; otherwise it has a bias
    on_means: bool  # as squeeze-excite's two are

    @property
    def mixes(self) -> bool:
        """Whether it is a linear map of each cell's channels, which can be fitted to fewer."""
        return self.kernel == self.stride == 1 and not self.depthwise and not self.on_means


@dataclass(frozen=True)
class Wiring:
    convolutions: dict[str, Convolution]  # in the order that they run
    # A group is the makers whose widths change together, as a shuffled stage's do. The first of
    # them gives it its name and its width.
    group_of: dict[str, str]
    fixed: set[str]  # the groups whose width cannot change

    @cached_property
    def sizes(self) -> dict[str, int]:
        """How many channels each maker has."""
        return {name: len(self.convolutions[name].outputs) for name in self.group_of}

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The makers of each group whose width can change."""
        groups = defaultdict(list)
        for maker, group in self.group_of.items():
            if group not in self.fixed:
                groups[group].append(maker)
        return dict(groups)

    @cached_property
    def readers(self) -> dict[Channel, frozenset[str]]:
        """The convolutions that mix each channel with others."""
        readers = defaultdict(set)
        for convolution in self.convolutions.values():
            for channel in convolution.inputs if convolution.mixes else ():
                readers[channel].add(convolution.name)
        return {channel: frozenset(names) for channel, names in readers.items()}


def wiring_of(model: Model, size: Size) -> Wiring:
    return _Flow(trace(model, size, decoded=False)).wiring()


class _Flow:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.channels: dict[Value, list[Channel]] = {}
        self.pooled: set[Value] = set()
        self.group_of: dict[str, str] = {}
        # A convolution whose outputs scale or are added to a map makes that map's channels.
        self.partners = {
            _maker_of(node.inputs[1]): node.inputs[0] for node in graph.ops(nodes.Arithmetic)
        }
        for node in graph.nodes:
            self.channels.update(zip(node.outputs, self._after(node), strict=True))
            if isinstance(node.op, nodes.Mean) or (node.inputs and node.inputs[0] in self.pooled):
                self.pooled.update(node.outputs)

    def wiring(self) -> Wiring:
        activations = {
            _maker_of(node.inputs[0], depthwise=True): op.activation
            for node, op in self.graph.ops(nodes.Activate).items()
        }
        normalised = {node.inputs[0].node for node in self.graph.ops(nodes.Normalise)}
        convolutions = [
            Convolution(
                name=node.layer,
                inputs=self.channels[node.inputs[0]],
                outputs=self.channels[node.output],
                kernel=op.kernel,
                stride=op.stride,
                depthwise=op.depthwise,
                activation=activations.get(node, LINEAR),
                size=(node.output.shape[1], node.output.shape[2]),
                normalised=node in normalised,
                on_means=node.output in self.pooled,
            )
            for node, op in self.graph.ops(nodes.Conv).items()
        ]
        unchanging = [self.channels[x] for x in self.graph.outputs.values()]
        for each in convolutions:
            if each.on_means and each.name in self.group_of:
                unchanging.append(each.outputs)
            elif not (each.mixes or each.depthwise or each.on_means):
                unchanging.append(each.inputs)
        fixed = {self.group_of.get(channel.maker, _PICTURE) for channel in chain(*unchanging)}
        return Wiring({each.name: each for each in convolutions}, self.group_of, fixed)

    def _after(self, node: Node) -> list[list[Channel]]:
        inputs = [self.channels[x] for x in node.inputs]
        match node.op:
            case nodes.Input(shape):
                return [[Channel(_PICTURE, place) for place in range(shape[0])]]
            case nodes.Conv(depthwise=False) if node in self.partners:
                return [self.channels[self.partners[node]]]
            case nodes.Conv(depthwise=False):
                self.group_of[node.layer] = node.layer
                return [[Channel(node.layer, place) for place in range(node.output.shape[0])]]
            case nodes.Concat():
                return [list(chain(*inputs))]
            case nodes.Split(sizes=sizes):
                self._unite(inputs[0])
                return [inputs[0][a:b] for a, b in pairwise(accumulate(sizes, initial=0))]
            case nodes.Interleave():
                self._unite(inputs[0] + inputs[1])
                return [list(chain(*zip(*inputs, strict=True)))]
        return inputs[:1]

    def _unite(self, channels: list[Channel]) -> None:
        groups = {self.group_of[channel.maker] for channel in channels}
        first = next(maker for maker in self.group_of if maker in groups)
        self.group_of |= {maker: first for maker, group in self.group_of.items() if group in groups}


def _maker_of(x: Value, depthwise: bool = False) -> Node:
    while not isinstance(x.op, nodes.Conv) or (x.op.depthwise and not depthwise):
        x = x.node.inputs[0]
    return x.node
