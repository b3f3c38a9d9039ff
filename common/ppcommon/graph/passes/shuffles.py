"""Removing shuffles.

A map is followed as a list of channels, each of which lives in some value. Splitting, joining and
shuffling only rearrange that list. When a convolution needs the channels, they are gathered in
whatever order is cheapest, and its weights are arranged to match.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from ppcommon.arrays import Array
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Conv, Elementwise, Node, Value, joined, sliced
from ppcommon.graph.passes.padding import padded

_BY_CHANNEL = (Elementwise, nodes.Mean, nodes.MaxPool, nodes.Halve, nodes.Upsample)


class _Gathered(NamedTuple):
    value: Value
    places: Array  # where each of the map's channels is in it

    def spread(self, array: Array, axis: int) -> Array:
        """`array` has an entry for each channel along `axis`; the value's others get zeros."""
        shape = (*array.shape[:axis], self.value.shape[0], *array.shape[axis + 1 :])
        out = np.zeros(shape, np.float32)
        np.moveaxis(out, axis, 0)[self.places] = np.moveaxis(array, axis, 0)
        return out

    def lies_as(self, other: "_Gathered") -> bool:
        same_width = self.value.shape[0] == other.value.shape[0]
        return same_width and np.array_equal(self.places, other.places)


@dataclass(frozen=True, eq=False)
class _Map:
    channels: list[tuple[Value, int]]
    block: int

    @cached_property
    def gathered(self) -> _Gathered:
        """One value with all of these channels: whole blocks cut from their values, and joined."""
        if len(set(self.channels)) < len(
            self.channels
        ):  # a channel that comes twice needs two places
            return _Gathered(self.exact, np.arange(len(self.channels)))
        wanted: dict[Value, list[int]] = {}
        for value, index in self.channels:
            wanted.setdefault(value, []).append(index)
        pieces, offsets, width = [], {}, 0
        for value, indices in wanted.items():
            start = min(indices) // self.block * self.block
            stop = min(padded(max(indices) + 1, self.block), value.shape[0])
            pieces.append(sliced(value, start, stop))
            offsets[value] = width - start
            width += stop - start
        return _Gathered(
            joined(pieces), np.array([offsets[x] + index for x, index in self.channels])
        )

    @cached_property
    def exact(self) -> Value:
        """A value with just these channels, in order."""
        pieces = []
        runs = groupby(enumerate(self.channels), lambda item: (item[1][0], item[1][1] - item[0]))
        for (value, _), run in runs:
            indices = [index for _, (_, index) in run]
            pieces.append(_part_of(value, indices[0], indices[-1] + 1))
        return joined(pieces)


def remove_shuffles(graph: Graph, block: int) -> Graph:
    """Maps are cut only at multiples of `block` channels."""
    maps: dict[Value, _Map] = {}
    rows: dict[Value, Value] = {}

    def exact(x: Value) -> Value:
        return maps[x].exact if x.is_map else rows[x]

    for node in graph.nodes:
        lists = None
        if node.inputs and all(x.is_map for x in node.inputs):
            lists = _channels_after(node, [maps[x] for x in node.inputs])
        if lists is None:
            made = replace(node, inputs=tuple(map(exact, node.inputs))).outputs
            rows.update(zip(node.outputs, made, strict=True))
            lists = [_channels(x, np.arange(x.shape[0])) for x in made if x.is_map]
        maps.update(zip(node.outputs, (_Map(each, block) for each in lists), strict=False))
    return replace(graph, outputs={name: exact(x) for name, x in graph.outputs.items()})


def _channels_after(node: Node, inputs: list[_Map]) -> list[list[tuple[Value, int]]] | None:
    """Of each output; None if the node needs its inputs' channels in their own order."""
    first, layer = inputs[0], node.layer
    match node.op:
        case nodes.Concat():
            return [[channel for x in inputs for channel in x.channels]]
        case nodes.Split(sizes=sizes):
            return [first.channels[a:b] for a, b in pairwise(accumulate(sizes, initial=0))]
        case nodes.Slice(start, stop):
            return [first.channels[start:stop]]
        case nodes.Interleave():
            return [list(chain(*zip(first.channels, inputs[1].channels, strict=True)))]
        case Conv(depthwise=True) as conv:
            x = first.gathered
            conv = replace(conv, weight=x.spread(conv.weight, 0), bias=x.spread(conv.bias, 0))
            return [_channels(conv(x.value, layer=layer), x.places)]
        case Conv() as conv:
            x = first.gathered
            y = replace(conv, weight=x.spread(conv.weight, 1))(x.value, layer=layer)
            return [_channels(y, np.arange(y.shape[0]))]
        case nodes.Arithmetic():
            x = first.gathered
            other = _laid_as(inputs[1].gathered, x)
            return [_channels(node.op(x.value, other, layer=layer), x.places)] if other else None
        case op if isinstance(op, _BY_CHANNEL):
            return [_channels(op(first.gathered.value, layer=layer), first.gathered.places)]
    return None


def _channels(value: Value, places: Array) -> list[tuple[Value, int]]:
    return [(value, place) for place in places.tolist()]


def _laid_as(x: _Gathered, wanted: _Gathered) -> Value | None:
    """`x` with its channels where `wanted` has its own, if a convolution can put them there."""
    if x.lies_as(wanted):
        return x.value
    match x.value.node:
        case Node(Elementwise() as op, [source], layer=layer):
            moved = _laid_as(_Gathered(source, x.places), wanted)
            return moved and op(moved, layer=layer)
        case Node(Conv(depthwise=False) as conv, [source], layer=layer) if len(x.places) == len(
            wanted.places
        ):
            weight, bias = (wanted.spread(each[x.places], 0) for each in (conv.weight, conv.bias))
            return replace(conv, weight=weight, bias=bias)(source, layer=layer)
    return None


def _part_of(value: Value, start: int, stop: int) -> Value:
    """Part of a dense convolution is a smaller convolution, so nothing has to be copied out."""
    match value.node:
        case Node(Conv(depthwise=False) as conv, [x], layer=layer) if stop - start < value.shape[0]:
            smaller = replace(conv, weight=conv.weight[start:stop], bias=conv.bias[start:stop])
            return smaller(x, layer=layer)
    return sliced(value, start, stop)
