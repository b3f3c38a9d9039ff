"""Giving each tensor's values the best 256 levels."""

from collections.abc import Mapping

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.int8.probe import values_of
from ppcommon.graph.grids import Grid, Int8
from ppcommon.graph.nodes import Conv, Node, Value
from ppcommon.ops.activation import Activation

_SAMPLES = 60_000  # of each tensor, over all pictures
_HSWISH_FLOOR = -3.0  # hswish is 0 below this, as ReLU is below 0


def calibrate(
    convs: Mapping[Node, Conv],
    pictures: Array,
    symmetric: bool,
    known: Mapping[Value, Grid] | None = None,
) -> dict[Node, Int8]:
    """A runtime whose grids are not symmetric rounds each convolution's output too."""
    outputs = [] if symmetric else [node.output for node in convs]
    grids = dict(known or {})
    wanted = dict.fromkeys([*(node.inputs[0] for node in convs), *outputs])
    if tensors := [x for x in wanted if x not in grids]:
        grids |= _measured(tensors, pictures, symmetric)
    return {
        node: Int8(
            grids[node.inputs[0]],
            None if symmetric else _before_activation(conv.activation, grids[node.output]),
        )
        for node, conv in convs.items()
    }


def _measured(tensors: list[Value], pictures: Array, symmetric: bool) -> dict[Value, Grid]:
    random, kept = np.random.default_rng(0), _SAMPLES // len(pictures)
    samples: dict[Value, list[Array]] = {x: [] for x in tensors}
    for values in values_of(tensors, pictures):
        for x, value in zip(tensors, values, strict=True):
            flat = value.reshape(-1)
            drawn = flat[random.integers(len(flat), size=kept)]
            samples[x].append(np.append(drawn, [flat.min(), flat.max()]))
    return {x: _best_grid(np.stack(rows), symmetric) for x, rows in samples.items()}


def _best_grid(samples: Array, symmetric: bool) -> Grid:
    """Rows are pictures, and end with their extremes. Rare large values carry the objects, so the
    range is never cut below what a typical picture reaches."""
    drawn, lows, highs = samples[:, :-2], samples[:, -2], samples[:, -1]
    shares = (0.5, 0.75, 0.9, 1.0)
    grids = [
        Grid.between(np.quantile(lows, 1 - q), np.quantile(highs, q), symmetric) for q in shares
    ]
    return min(grids, key=lambda grid: float(np.square(grid.rounded(drawn) - drawn).mean()))


def _before_activation(activation: Activation, after: Grid) -> Grid:
    low, high = -after.zero * after.step, (255 - after.zero) * after.step
    if activation.kind == "hswish":
        return Grid.between(_HSWISH_FLOOR, max(high, min(3.0, 2 * high)), False)
    return (
        Grid.between(low / activation.slope, high, False) if activation.kind == "leaky" else after
    )
