"""Convolution, BatchNorm and activation as one autograd node."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.activation import LINEAR, Activation
from ppcommon.ops.coordinates import coordinate_patches
from ppcommon.ops.cpu import dense, depthwise, epilogue, per_channel
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import serial
from ppcommon.ops.cpu.memory import empty, lasting_view
from ppcommon.ops.cpu.recomputing import Recipe, recall, with_recipe
from ppcommon.ops.cpu.tape import Pullback
from ppcommon.ops.norm import EPSILON, MOMENTUM, Norm

_BARE = epilogue.NONE, per_channel.gate_of(LINEAR)


class Finished(NamedTuple):
    y: Array
    pullback: Callable[[Array], list[Array]]  # to the gradients of z and of the affine parameters
    recipe: Recipe | None


def conv(
    x: Tensor,
    weight: Tensor,
    *,
    stride: int = 1,
    bias: Tensor | None = None,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    kernels = _kernels_for(x.shape[3], weight.shape, stride)
    want_dx = not x.stop_gradient
    saved, recipes = recall(x), []

    def live(x: Array, weight: Array, *affine: Array) -> tuple[Array, Pullback]:
        z = kernels.forward(x, weight, stride, *_BARE)
        y, through_norm, recipe = finish(z, affine, norm, activation)
        recipes.append(recipe)

        def pullback(dy: Array) -> list[Array | None]:
            dz, *daffine = through_norm(dy)
            dx, dw, _ = kernels.backward(saved(), weight, stride, *_BARE, dz, dz, want_dx)
            return [dx, dw, *daffine]

        return y, pullback

    def folded(x: Array, weight: Array, *affine: Array) -> tuple[Array, Pullback]:
        constants = _constants_of(len(weight), affine, norm)[0]
        gate = per_channel.gate_of(activation)
        y = kernels.forward(x, weight, stride, constants, gate)
        kept = y if gate[0] else None  # a linear one needs none

        def pullback(dy: Array) -> list[Array | None]:
            maps = dy if kept is None else kept, dy
            dx, dw, totals = kernels.backward(
                saved(), weight, stride, constants, gate, *maps, want_dx
            )
            daffine = np.empty((2, len(weight)), np.float32)
            epilogue.settle(weight, dw, totals, constants, daffine)
            return [dx, dw, *daffine[2 - len(affine) :]]

        return y, pullback

    if norm and norm.training:
        return with_recipe(apply(live, x, weight, *affine_of(bias, norm)), recipes.pop())
    return apply(folded, x, weight, *affine_of(bias, norm))


def coord_conv(
    x: Tensor,
    weight: Tensor,
    position: Tensor,
    *,
    end: float = 1.0,
    norm: Norm | None = None,
    activation: Activation = LINEAR,
) -> Tensor:
    kernels = _kernels_for(x.shape[3], weight.shape, 1)
    patches = coordinate_patches(x.shape[1], x.shape[2], weight.shape[2], end)

    def run(x: Array, weight: Array, position: Array, *affine: Array) -> tuple[Array, Pullback]:
        z = kernels.forward(x, weight, 1, *_BARE)
        z += (patches @ position.reshape(len(position), -1).T).reshape(z.shape[1:])
        y, through_norm, _ = finish(z, affine, norm, activation)

        def pullback(dy: Array) -> list[Array | None]:
            dz, *daffine = through_norm(dy)
            dposition = (dz.sum(axis=0).reshape(len(patches), -1).T @ patches).reshape(
                position.shape
            )
            dx, dw, _ = kernels.backward(x, weight, 1, *_BARE, dz, dz, True)
            return [dx, dw, dposition, *daffine]

        return y, pullback

    return apply(run, x, weight, position, *affine_of(None, norm))


def affine_of(bias: Tensor | None, norm: Norm | None) -> tuple[Tensor, ...]:
    return (norm.weight, norm.bias) if norm else () if bias is None else (bias,)


def batch_norm(x: Tensor, norm: Norm, activation: Activation = LINEAR) -> Tensor:
    return apply(
        lambda z, *affine: finish(z, affine, norm, activation)[:2], x, norm.weight, norm.bias
    )


def add(a: Tensor, b: Tensor, activation: Activation = LINEAR) -> Tensor:
    def run(a: Array, b: Array) -> tuple[Array, Pullback]:
        total = np.add(a, b, out=empty(*a.shape))
        identity, gate = np.zeros((1, 4, a.shape[3]), np.float32), per_channel.gate_of(activation)
        identity[0, 0] = 1
        y = total if activation == LINEAR else per_channel.scale_shift(total, identity, gate)
        # A ReLU's output has its input's sign, so the sum need not be kept.
        saved = total if activation.kind == "hswish" else y
        return y, lambda dy: [per_channel.input_gradient(dy, saved, identity, gate) for _ in "ab"]

    return apply(run, a, b)


def _kernels_for(channels: int, shape: list[int], stride: int) -> Any:
    # The kernels check no bounds, so nothing else may reach them.
    outputs, inputs, kernel, columns = shape
    if kernel == columns and kernel % 2 and inputs == channels:
        return dense
    if (
        kernel == columns
        and kernel in (3, 5)
        and (outputs, inputs) == (channels, 1)
        and stride in (1, 2)
    ):
        return depthwise
    raise ValueError(
        f"cannot convolve {channels} channels with a kernel of shape {shape} and stride {stride}"
    )


def finish(
    z: Array, affine: tuple[Array, ...], norm: Norm | None, activation: Activation
) -> Finished:
    """What follows a convolution. `affine` is BatchNorm's (weight, bias), or (bias,), or empty."""
    if not affine and activation == LINEAR:
        return Finished(z, lambda dy: [dy], None)
    channels, gate = z.shape[3], per_channel.gate_of(activation)
    training = norm is not None and norm.training
    constants = _constants_of(channels, affine, norm, z if training else None)

    def pullback(dy: Array) -> list[Array]:
        sums = per_channel.gradient_sums(dy, z, constants, gate)[0]
        terms = _gradient_terms(constants[0], sums, channels / z.size if training else 0.0)
        dz = per_channel.input_gradient(dy, z, terms, gate)
        return (
            [dz, sums[1] * constants[0, 3], sums[0]] if norm else [dz, sums[0]][: 1 + len(affine)]
        )

    compute = partial(per_channel.scale_shift, z, constants, gate)
    return Finished(compute(), pullback, compute)


def _constants_of(
    channels: int, affine: tuple[Array, ...], norm: Norm | None, live: Array | None = None
) -> Array:
    """Scale, shift, mean and 1 / deviation, as [1, 4, C]. `live` is a map to take statistics from."""
    statistics = (lasting_view(norm.mean), lasting_view(norm.variance)) if norm else ()
    if any(array.shape != (channels,) for array in (*affine, *statistics)):
        raise ValueError(f"a bias or BatchNorm does not have the map's {channels} channels")
    constants = np.zeros((1, 4, channels), np.float32)
    if live is not None:
        batch = per_channel.moments(live, 1)[0]
        _update(*statistics, batch)
        statistics = batch[0], batch[1]
    if norm:
        _normalising(*statistics, *affine, constants)
    else:
        constants[0, 0], constants[0, 1] = 1, affine[0] if affine else 0
    return constants


@serial
def _update(mean: Array, variance: Array, batch: Array) -> None:
    for c in range(len(mean)):
        mean[c] = MOMENTUM * mean[c] + (1 - MOMENTUM) * batch[0, c]
        variance[c] = MOMENTUM * variance[c] + (1 - MOMENTUM) * batch[1, c]


@serial
def _normalising(mean: Array, variance: Array, weight: Array, bias: Array, out: Array) -> None:
    for c in range(len(mean)):
        inverse = 1 / np.sqrt(variance[c] + EPSILON)
        out[0, 0, c] = weight[c] * inverse
        out[0, 1, c] = bias[c] - mean[c] * weight[c] * inverse
        out[0, 2, c] = mean[c]
        out[0, 3, c] = inverse


@serial
def _gradient_terms(constants: Array, sums: Array, per_pixel: float) -> Array:
    """The gradient through the batch's mean and variance is linear in z: slope and offset."""
    out = constants.copy().reshape(1, 4, -1)
    for c in range(constants.shape[1]):
        scale, mean, inverse = constants[0, c], constants[2, c], constants[3, c]
        slope = -scale * inverse * inverse * sums[1, c] * per_pixel
        out[0, 2, c] = slope
        out[0, 3, c] = -scale * sums[0, c] * per_pixel - slope * mean
    return out
