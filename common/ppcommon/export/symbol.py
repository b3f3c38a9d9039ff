"""What flows through a model while its graph is recorded.

A map is a list of channels, each of which lives in some node. Splitting, joining and shuffling
only rearrange that list. When a convolution needs the channels, they are gathered in whatever
order is cheapest and its weights are arranged to match. So no shuffle reaches the graph.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.graph import Node, make_node

BLOCK = 8  # channels; runtimes are quickest on whole blocks, so maps are padded to them


class Gathered(NamedTuple):
    node: Node
    places: Array  # where each of the map's channels is in the node

    def spread(self, values: Array, axis: int) -> Array:
        """`values` has one entry per channel along `axis`; the node's other channels get zeros."""
        out = np.zeros(
            (*values.shape[:axis], self.node.shape[0], *values.shape[axis + 1 :]), np.float32
        )
        np.moveaxis(out, axis, 0)[self.places] = np.moveaxis(values, axis, 0)
        return out


@dataclass(frozen=True, eq=False)
class MapSymbol:
    recorder: Any
    channels: list[tuple[Node, int]]
    # Per channel, a factor that the next convolution must still take into its weights.
    pending_scale: Array | None = None

    @property
    def shape(self) -> list[int]:
        return [1, *self.channels[0][0].shape[1:], len(self.channels)]

    @cached_property
    def gathered(self) -> Gathered:
        """One node with all of these channels: whole blocks cut from their nodes, and joined."""
        wanted: dict[Node, list[int]] = {}
        for node, index in self.channels:
            wanted.setdefault(node, []).append(index)
        pieces, offsets, width = [], {}, 0
        for node, indices in wanted.items():
            start, stop = (
                min(indices) // BLOCK * BLOCK,
                min(padded(max(indices) + 1), node.shape[0]),
            )
            pieces.append(cut(node, 0, start, stop))
            offsets[node] = width - start
            width += stop - start
        joined = make_node("concat", pieces, (width, *pieces[0].shape[1:]), axis=0)
        places = np.array([offsets[node] + index for node, index in self.channels])
        return Gathered(pieces[0] if len(pieces) == 1 else joined, places)

    def exact(self) -> Node:
        """A node with just these channels, which must lie in order in their own nodes.

        Part of a dense convolution becomes a smaller convolution, so nothing has to be copied out.
        """
        pieces = []
        for node, run in groupby(self.channels, key=lambda channel: channel[0]):
            indices = [index for _, index in run]
            start, stop = indices[0], indices[-1] + 1
            assert indices == list(range(start, stop))
            if node.kind == "conv" and node["groups"] == 1 and stop - start < node.shape[0]:
                own = node.attributes | {key: node[key][start:stop] for key in ("weight", "bias")}
                pieces.append(
                    make_node("conv", node.inputs, (stop - start, *node.shape[1:]), **own)
                )
            else:
                pieces.append(cut(node, 0, start, stop))
        joined = make_node("concat", pieces, (len(self.channels), *pieces[0].shape[1:]), axis=0)
        return pieces[0] if len(pieces) == 1 else joined


@dataclass(frozen=True, eq=False)
class RowSymbol:
    recorder: Any
    node: Node
    maps: list[MapSymbol] | None = None  # if the rows are just their cells

    @property
    def shape(self) -> list[int]:
        return [1, *self.node.shape]

    def __add__(self, other: "RowSymbol") -> "RowSymbol":
        return self._with("add", other)

    def __sub__(self, other: "RowSymbol") -> "RowSymbol":
        return self._with("subtract", other)

    def __mul__(self, other: "RowSymbol") -> "RowSymbol":
        """`other` may be one column wide."""
        return self._with("multiply", other)

    def _with(self, kind: str, other: "RowSymbol") -> "RowSymbol":
        return RowSymbol(self.recorder, make_node(kind, [self.node, other.node]))


def padded(channels: int) -> int:
    return -(-channels // BLOCK) * BLOCK


def cut(node: Node, axis: int, start: int, stop: int) -> Node:
    if (start, stop) == (0, node.shape[axis]):
        return node
    shape = (*node.shape[:axis], stop - start, *node.shape[axis + 1 :])
    return make_node("slice", [node], shape, axis=axis, start=start, stop=stop)
