"""Channel attention: squeeze-and-excitation as one autograd node, and its parts."""

import numpy as np
from paddle import Tensor
from scipy.special import expit

from ppcommon.arrays import Array
from ppcommon.ops.activation import LINEAR
from ppcommon.ops.cpu import per_channel
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.recomputing import recall, with_recipe
from ppcommon.ops.cpu.tape import Pullback

_NO_GATE = per_channel.gate_of(LINEAR)


def squeeze_excite(
    x: Tensor, down: Tensor, down_bias: Tensor, up: Tensor, up_bias: Tensor, slope: float
) -> Tensor:
    saved, gates = recall(x), []

    def run(
        x: Array, down: Array, down_bias: Array, up: Array, up_bias: Array
    ) -> tuple[Array, Pullback]:
        count, height, width, channels = x.shape
        means = per_channel.moments(x, count)[:, 0]
        hidden = np.maximum(means @ down[:, :, 0, 0].T + down_bias, 0)
        gate = slope * (hidden @ up[:, :, 0, 0].T + up_bias) + 0.5
        constants = np.zeros((count, 3, channels), np.float32)
        constants[:, 0] = gate.clip(0, 1)
        gates.append(constants.copy())

        def pullback(dy: Array) -> list[Array]:
            dgate = per_channel.gradient_sums(dy, saved(), constants, _NO_GATE)[:, 1]
            dgate = dgate * ((gate > 0) & (gate < 1)) * slope
            dhidden = dgate @ up[:, :, 0, 0] * (hidden > 0)
            constants[:, 1] = dhidden @ down[:, :, 0, 0] / (height * width)
            return [
                per_channel.scale_shift(dy, constants, _NO_GATE),
                (dhidden.T @ means).reshape(down.shape),
                dhidden.sum(axis=0),
                (dgate.T @ hidden).reshape(up.shape),
                dgate.sum(axis=0),
            ]

        return per_channel.scale_shift(x, constants, _NO_GATE), pullback

    y = apply(run, x, down, down_bias, up, up_bias)
    return with_recipe(y, lambda: per_channel.scale_shift(saved(), gates[0], _NO_GATE))


def global_mean(x: Tensor) -> Tensor:
    def run(x: Array) -> tuple[Array, Pullback]:
        shape = x.shape
        means = per_channel.moments(x, len(x))[:, 0].reshape(len(x), 1, 1, -1).copy()
        return means, lambda dy: [np.broadcast_to(dy / (shape[1] * shape[2]), shape).copy()]

    return apply(run, x)


def gate(x: Tensor, logits: Tensor) -> Tensor:
    def run(x: Array, logits: Array) -> tuple[Array, Pullback]:
        constants = np.zeros((len(x), 3, x.shape[3]), np.float32)
        constants[:, 0] = opening = expit(logits[:, 0, 0])

        def pullback(dy: Array) -> list[Array]:
            dlogits = (
                per_channel.gradient_sums(dy, x, constants, _NO_GATE)[:, 1]
                * opening
                * (1 - opening)
            )
            return [per_channel.scale_shift(dy, constants, _NO_GATE), dlogits.reshape(logits.shape)]

        return per_channel.scale_shift(x, constants, _NO_GATE), pullback

    return apply(run, x, logits)
