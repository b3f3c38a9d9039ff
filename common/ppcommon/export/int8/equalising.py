"""Evening out the channels that enter or leave a depthwise convolution, changing no result.

A tensor has one grid, so a wide channel starves the rest. Scaling passes through a linear or ReLU
layer, and can be undone in the next one's weights. It does not pass through hswish.
"""

from copy import deepcopy

import numpy as np

from ppcommon.arrays import Array
from ppcommon.export.int8.probe import values_of
from ppcommon.graph.nodes import Conv
from ppcommon.graph.passes.folding import fold_norms, fuse_activations
from ppcommon.graph.passes.quantisation import links
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model

_MOST_FACTOR = 32


def equalised(model: Model, pictures: Array) -> Model:
    """A copy. It is the model that changes, and not its graph, so that it can still be trained."""
    graph = fuse_activations(fold_norms(trace(model, pictures.shape[1:3], decoded=False)))
    convs, weights = graph.ops(Conv), model.arrays()
    pairs = [
        (giver, taker)
        for giver, taker in links(graph)
        if convs[giver].activation.kind != "hswish"
        and (convs[giver].depthwise or convs[taker].depthwise)
        and f"{giver.layer}.norm.weight" in weights
    ]
    if not pairs:
        return model
    widest = [
        [np.abs(x).max(axis=(1, 2)) for x in values]
        for values in values_of([giver.output for giver, _ in pairs], pictures)
    ]
    for (giver, taker), *rows in zip(pairs, *widest, strict=True):
        ranges = np.max(rows, axis=0) + 1e-9
        factors = ranges.max() / np.maximum(ranges, ranges.max() / _MOST_FACTOR)
        if convs[taker].depthwise:
            weights[f"{taker.layer}.weight"] /= factors[:, None, None, None]
        else:  # its weights share a step across inputs, so they take half the strain
            factors = np.sqrt(factors)
            weights[f"{taker.layer}.weight"] /= factors[:, None, None]
        weights[f"{giver.layer}.norm.weight"] *= factors
        weights[f"{giver.layer}.norm.bias"] *= factors
    even = deepcopy(model)
    even.assign(weights, "the equalised model")
    return even
