"""Weights for a smaller model, with which it computes nearly what a trained one does."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial

import numpy as np
import paddle
from paddle import Tensor, nn

from ppcommon.arrays import Array, Weights
from ppcommon.layers.conv import ConvBN
from ppcommon.layers.model import Model, part_of
from ppcommon.pruning.ranking import Ranking
from ppcommon.pruning.regression import centred, damped_covariance
from ppcommon.pruning.sampling import Sample
from ppcommon.pruning.wiring import Channel, Wiring

Places = dict[str, tuple[Array, Array]]  # by layer: the parent's row and column for each of ours


def inherited_places(child: Wiring, parent: Wiring, ranked: Mapping[str, Ranking]) -> Places:
    """A column is −1 where the parent's layer does not read that channel."""
    same = _same_channels(child, parent, ranked)
    return {
        name: (
            _places([same.get(each, each) for each in ours.outputs], theirs.outputs),
            _places([same.get(each, each) for each in ours.inputs], theirs.inputs),
        )
        for name, ours in child.convolutions.items()
        for theirs in [parent.convolutions[name]]
    }


def inherit(child: Model, weights: Weights, places: Places) -> None:
    """Give each layer the parent's weights for the channels that it keeps."""
    own = child.arrays()
    for name, array in own.items():
        rows, columns = places[name.rpartition(".")[0].removesuffix(".norm")]
        taken = weights[name][_filled(rows, len(weights[name]))]
        if array.ndim == 4:
            taken = _folded(taken, array.shape[2])
            if taken.shape[1] > 1:
                taken = taken[:, columns] * (columns >= 0)[:, None, None]
        own[name] = np.ascontiguousarray(taken, np.float32)
    child.assign(own, "The pruned model")


def refit(
    child: Model, weights: Weights, places: Places, samples: Mapping[str, Sample], images: Array
) -> None:
    """Fit each 1×1 layer in turn to the parent's outputs, so that it makes up for all before it."""

    def fit(name: str, layer: nn.Layer, given: tuple[Tensor]) -> None:
        sample, kernel = samples[name], weights[f"{name}.weight"]
        inputs = paddle.gather(given[0].flatten(0, 2), paddle.to_tensor(sample.places)).numpy()
        wanted = sample.inputs @ kernel[_filled(places[name][0], len(kernel)), :, 0, 0].T
        _fit(layer, inputs, wanted, sample.weights)

    child.eval()
    with ExitStack() as hooks, paddle.no_grad():
        for name in places.keys() & samples.keys():
            hook = part_of(child, name).register_forward_pre_hook(partial(fit, name))
            hooks.callback(hook.remove)
        child(paddle.to_tensor(images))


def _fit(layer: nn.Layer, inputs: Array, wanted: Array, weights: Array) -> None:
    """The ridge pulls towards the inherited weights, so a layer that is right stays as it is."""
    matrix = layer.weight.numpy()[:, :, 0, 0]
    mean, spread = centred(inputs, weights)
    mean_error, errors = centred(wanted - inputs @ matrix.T, weights)
    change = np.linalg.solve(damped_covariance(spread), spread.T @ errors).T.astype(np.float32)
    shift = paddle.to_tensor(mean_error - change @ mean, "float32")
    layer.weight.set_value((matrix + change)[:, :, None, None])
    if isinstance(layer, ConvBN):
        layer.norm.mean.set_value(layer.norm.mean - shift)
    else:
        layer.bias.set_value(layer.bias + shift)


def _folded(kernels: Array, side: int) -> Array:
    """The rim is added to the nearest taps that stay, so that an even map gives what it did."""
    edge = (kernels.shape[2] - side) // 2
    nearest = np.eye(side)[np.arange(-edge, side + edge).clip(0, side - 1)]
    return nearest.T @ kernels @ nearest if edge else kernels


def _same_channels(
    child: Wiring, parent: Wiring, ranked: Mapping[str, Ranking]
) -> dict[Channel, Channel]:
    """For each of the child's channels, the parent's best that had the same readers, or any."""
    free: dict[str, list[Channel]] = defaultdict(list)
    for ranking in ranked.values():
        for channel in ranking.channels:
            free[channel.maker].append(channel)
    layers = child.convolutions.keys()
    readers = {channel: names & layers for channel, names in parent.readers.items()}
    same = {}
    for exact in (True, False):
        for channel, names in child.readers.items():
            options = free[channel.maker] if channel not in same else []
            if match := next((x for x in options if not exact or readers[x] == names), None):
                same[channel] = match
                options.remove(match)
    return same


def _places(wanted: list[Channel], among: list[Channel]) -> Array:
    """A channel that comes twice is matched in order."""
    places = defaultdict(list)
    for place, channel in enumerate(among):
        places[channel].append(place)
    return np.array([places[each].pop(0) if places[each] else -1 for each in wanted])


def _filled(rows: Array, count: int) -> Array:
    """A depthwise layer that gets a channel new to it uses a filter that is left over."""
    filled = rows.copy()
    filled[rows < 0] = np.setdiff1d(np.arange(count), rows)[: (rows < 0).sum()]
    return filled
