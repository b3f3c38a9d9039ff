"""The deployable graph: a few kinds of node that every format has, with weights as arrays.

Shapes leave out the batch. A map is (C, H, W) and rows are (P, C), so a node's `axis` counts
from 0 and formats that keep a batch add one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ppcommon.config import Nms


@dataclass(eq=False)
class Node:
    kind: str
    inputs: list["Node"] = field(repr=False)  # printing every path would never end
    shape: tuple[int, ...]
    attributes: dict[str, Any] = field(default_factory=dict, repr=False)
    name: str = ""

    def __getitem__(self, key: str) -> Any:
        return self.attributes[key]


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]  # each after its inputs
    input: Node  # "image": RGB from 0 to 255
    outputs: list[Node]  # "boxes" and "scores"
    batch: int | None = 1  # None for any
    nms: Nms | None = None  # if set, the writer appends it, and the one output is "detections"

    def copy(self) -> "Graph":
        """With nodes and attributes of its own. The arrays are shared, and never changed in place."""
        twins: dict[Node, Node] = {}
        for node in self.nodes:
            inputs = [twins[source] for source in node.inputs]
            twins[node] = replace(node, inputs=inputs, attributes=dict(node.attributes))
        outputs = [twins[node] for node in self.outputs]
        return replace(self, nodes=list(twins.values()), input=twins[self.input], outputs=outputs)


def make_node(
    kind: str, inputs: list[Node], shape: Iterable[int] | None = None, **attributes: Any
) -> Node:
    """Without a shape, it has its first input's."""
    return Node(kind, inputs, inputs[0].shape if shape is None else tuple(shape), attributes)


def in_order(outputs: list[Node]) -> list[Node]:
    """The nodes that `outputs` need, each after its inputs, and each with a name."""
    done: dict[Node, None] = {}
    stack = outputs[::-1]
    while stack:
        waiting = [node for node in stack[-1].inputs if node not in done]
        if waiting:
            stack += waiting[::-1]
        else:
            done[stack.pop()] = None
    for index, node in enumerate(done):
        node.name = node.name or f"{node.kind}_{index}"
    return list(done)


def multiply_adds(node: Node) -> int:
    if node.kind not in ("conv", "deform_conv"):
        return 0
    return int(node["weight"].size) * node.shape[1] * node.shape[2]
