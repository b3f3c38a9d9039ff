"""Giving each tensor's values the best 256 levels."""

from collections import Counter

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.graph import Graph, Node
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.scheme import Grid, Int8

_SAMPLES = 60_000  # of each tensor, over all pictures
_HSWISH_FLOOR = -3.0  # hswish is 0 below this, as ReLU is below 0


def equalise(graph: Graph, pictures: Array) -> None:
    """Even out the channels that enter or leave a depthwise convolution, changing no result.

    A tensor has one grid, so a wide channel starves the rest. Scaling passes through a linear or
    ReLU layer, and can be undone in the next one's weights. It does not pass through hswish.
    """
    readers = Counter(source for node in graph.nodes for source in node.inputs)
    pairs = [
        (first, second)
        for second in graph.nodes
        if second.kind == "conv"
        and (first := second.inputs[0]).kind == "conv"
        and readers[first] == 1
        and first["activation"].kind != "hswish"
        and max(first["groups"], second["groups"]) > 1
    ]
    if not pairs:
        return
    widest = [
        [np.abs(x).max(axis=(1, 2)) for x in xs]
        for xs in values_of(graph, [a for a, _ in pairs], pictures)
    ]
    for (first, second), *rows in zip(pairs, *widest, strict=True):
        ranges = np.max(rows, axis=0) + 1e-9
        factors = ranges.max() / np.maximum(ranges, ranges.max() / 32)
        if (
            second["groups"] == 1
        ):  # its weights share a step across inputs, so they take half the strain
            factors = np.sqrt(factors)
        first.attributes |= {
            "weight": first["weight"] * factors[:, None, None, None],
            "bias": first["bias"] * factors,
        }
        shape = (1, -1, 1, 1) if second["groups"] == 1 else (-1, 1, 1, 1)
        second.attributes["weight"] = second["weight"] / factors.reshape(shape)


def calibrate(
    graph: Graph, convs: list[Node], pictures: Array, symmetric: bool
) -> dict[Node, Int8]:
    """Paddle Lite's grids are symmetric, and its convolutions can give floats; ONNX's are neither."""
    tensors = list(dict.fromkeys([*(conv.inputs[0] for conv in convs), *convs]))
    random, kept = np.random.default_rng(0), _SAMPLES // len(pictures)
    samples: dict[Node, list[Array]] = {node: [] for node in tensors}
    for values in values_of(graph, tensors, pictures):
        for node, value in zip(tensors, values, strict=True):
            flat = value.reshape(-1)
            samples[node].append(
                np.append(flat[random.integers(len(flat), size=kept)], [flat.min(), flat.max()])
            )
    grids = {node: _best_grid(np.stack(rows), symmetric) for node, rows in samples.items()}
    return {
        conv: Int8(
            grids[conv.inputs[0]], None if symmetric else _before_activation(conv, grids[conv])
        )
        for conv in convs
    }


def _best_grid(samples: Array, symmetric: bool) -> Grid:
    """Rows are pictures, and end with their extremes. Rare large values carry the objects, so the
    range is never cut below what a typical picture reaches."""
    drawn, lows, highs = samples[:, :-2], samples[:, -2], samples[:, -1]
    shares = (0.5, 0.75, 0.9, 1.0)
    grids = [
        Grid.between(np.quantile(lows, 1 - q), np.quantile(highs, q), symmetric) for q in shares
    ]
    return min(grids, key=lambda grid: float(np.square(grid.rounded(drawn) - drawn).mean()))


def _before_activation(conv: Node, after: Grid) -> Grid:
    activation, low, high = (
        conv["activation"],
        -after.zero * after.step,
        (255 - after.zero) * after.step,
    )
    if activation.kind == "hswish":
        return Grid.between(_HSWISH_FLOOR, max(high, min(3.0, 2 * high)), False)
    return (
        Grid.between(low / activation.slope, high, False) if activation.kind == "leaky" else after
    )
