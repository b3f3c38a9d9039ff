"""What each 1×1 convolution of a trained model is given, where that matters to the loss."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import paddle
from paddle import Tensor, nn

from ppcommon.arrays import Array
from ppcommon.data.loader import Batch
from ppcommon.layers.conv import ConvBN
from ppcommon.layers.model import Model, part_of
from ppcommon.ops import maps
from ppcommon.pruning.wiring import Wiring
from ppcommon.training.objectives import on_device

_CELLS_PER_INPUT, _FEWEST_CELLS = 24, 3000  # that are kept of a layer's maps
_FLOOR = 0.25  # of the mean gradient: a cell that has none must stay as it is too


class Cells(NamedTuple):
    places: Array  # among all the cells of all the batches
    inputs: Array  # [cells, channels]
    weights: Array  # how much each one counts
    gradients: Array  # of the convolution's outputs, scaled to stand for the cells left out


@dataclass(frozen=True)
class Sample:
    """Some cells of one convolution. A change `d` in its outputs costs `d @ curvature @ d`."""

    places: Array
    inputs: Array
    weights: Array  # their sum is 1
    curvature: Array


def sampled(model: Model, wiring: Wiring, batches: Sequence[Batch]) -> dict[str, Sample]:
    """Cells are drawn by their gradients, since most of a picture is easy background."""
    found: dict[str, list[Cells]] = defaultdict(list)
    random, seen = np.random.default_rng(0), {}

    def watch(name: str, _: nn.Layer, given: tuple[Tensor], output: Tensor) -> None:
        def keep(gradient: Tensor) -> None:
            seen[name] = given[0], gradient.numpy()

        output.register_hook(keep)

    model.eval()
    with ExitStack() as hooks:
        for name, convolution in wiring.convolutions.items():
            if convolution.mixes:
                hook = part_of(model, name).register_forward_post_hook(partial(watch, name))
                hooks.callback(hook.remove)
        for number, batch in enumerate(batches):
            images, targets = on_device(batch)
            paddle.add_n(list(model.loss(model(images), targets, 1.0).values())).backward()
            for name in sorted(seen):
                x, gradient = seen.pop(name)
                cells = _drawn(part_of(model, name), x, gradient, len(batches), random)
                before = number * gradient[..., 0].size
                found[name].append(cells._replace(places=cells.places + before))
    model.clear_gradients()
    return {name: _joined(parts) for name, parts in found.items()}


def _drawn(
    layer: nn.Layer, x: Tensor, gradient: Array, batches: int, random: np.random.Generator
) -> Cells:
    gradient = gradient.reshape(-1, gradient.shape[3])
    lengths = np.sqrt(np.einsum("ij,ij->i", gradient, gradient))
    lengths += _FLOOR * lengths.mean() + 1e-20
    wanted = max(_FEWEST_CELLS, _CELLS_PER_INPUT * x.shape[3]) / batches
    chances = np.minimum(1, wanted * lengths / lengths.sum())
    places = np.flatnonzero(random.random(len(chances)) < chances)
    inputs = paddle.gather(x.detach().flatten(0, 2), paddle.to_tensor(places))
    gradient = _before_norm(layer, inputs, gradient[places]) / np.sqrt(chances[places, None])
    return Cells(places, inputs.numpy(), (lengths / chances)[places], gradient)


def _before_norm(layer: nn.Layer, inputs: Tensor, gradient: Array) -> Array:
    """A gradient of the layer's outputs, taken back through its activation and BatchNorm."""
    if not isinstance(layer, ConvBN):
        return gradient
    products = maps.conv(inputs[None, None], layer.weight).detach()
    products.stop_gradient = False
    outputs = maps.batch_norm(products, layer.norm.state(), layer.activation)
    outputs.backward(paddle.to_tensor(gradient[None, None]))
    return products.grad.numpy()[0, 0]


def _joined(parts: list[Cells]) -> Sample:
    places, inputs, weights, gradients = map(np.concatenate, zip(*parts, strict=True))
    return Sample(places, inputs, weights / weights.sum(), gradients.T @ gradients)
