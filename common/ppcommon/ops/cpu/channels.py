"""Ops that move or rescale channels."""

from collections.abc import Sequence

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.activation import LINEAR
from ppcommon.ops.cpu import per_channel
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import parallel, serial
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.recomputing import recall, with_recipe
from ppcommon.ops.cpu.spans import copy
from ppcommon.ops.cpu.tape import Pullback


def standardise(pixels: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    constants = np.array([[np.divide(1, std), -np.divide(mean, std)]], np.float32)

    def run(pixels: Array) -> tuple[Array, Pullback]:
        floats = pixels.astype(np.float32, copy=False)
        out = per_channel.scale_shift(floats, constants, per_channel.gate_of(LINEAR))
        return out, lambda dy: [dy * constants[0, 0]]

    out = apply(run, pixels)
    out.stop_gradient = pixels.stop_gradient
    return out


def join(maps: list[Tensor]) -> Tensor:
    if any(x.shape[:3] != maps[0].shape[:3] for x in maps):
        raise ValueError(f"cannot join maps of shapes {[x.shape for x in maps]}")
    widths = [x.shape[3] for x in maps]
    saved = [recall(x) for x in maps]
    y = apply(lambda *parts: (_joined(parts), lambda dy: _parted(dy, widths)), *maps)
    return with_recipe(y, lambda: _joined([part() for part in saved]))


def halves(x: Tensor) -> list[Tensor]:
    widths = [x.shape[3] // 2] * 2
    return apply(lambda x: (_parted(x, widths), lambda *parts: [_joined(parts)]), x)


def _joined(parts: Sequence[Array]) -> Array:
    whole = empty(*parts[0].shape[:3], sum(part.shape[3] for part in parts))
    _move_channels(whole, tuple(parts), True)
    return whole


def _parted(whole: Array, widths: list[int]) -> list[Array]:
    parts = [empty(*whole.shape[:3], width) for width in widths]
    _move_channels(whole, tuple(parts), False)
    return parts


@parallel
def _move_channels(whole: Array, parts: tuple[Array, ...], joining: bool) -> None:
    for image in prange(len(whole)):
        _move_channels_of(whole, parts, np.intp(image), joining)


@serial
def _move_channels_of(whole: Array, parts: tuple[Array, ...], image: int, joining: bool) -> None:
    """A row at a time, so that `whole` passes through the cache once."""
    _, height, width, step = whole.shape
    both = whole.reshape(-1)
    for row in range(image * height, (image + 1) * height):
        start = 0
        for part in parts:
            count, own = part.shape[3], part.reshape(-1)
            for pixel in range(row * width, (row + 1) * width):
                if joining:
                    copy(own, pixel * count, both, pixel * step + start, count)
                else:
                    copy(both, pixel * step + start, own, pixel * count, count)
            start += count


def interleave(even: Tensor, odd: Tensor) -> Tensor:
    if even.shape != odd.shape:
        raise ValueError(f"cannot interleave maps of shapes {even.shape} and {odd.shape}")

    def run(even: Array, odd: Array) -> tuple[Array, Pullback]:
        shape = even.shape
        out = empty(*shape[:3], 2 * shape[3])
        _zip(even.reshape(-1), odd.reshape(-1), out.reshape(-1))

        def pullback(dy: Array) -> list[Array]:
            deven, dodd = empty(*shape), empty(*shape)
            _unzip(dy.reshape(-1), deven.reshape(-1), dodd.reshape(-1))
            return [deven, dodd]

        return out, pullback

    return apply(run, even, odd)


@parallel
def _zip(even: Array, odd: Array, out: Array) -> None:
    for i in prange(len(even)):
        out[np.uintp(2) * i], out[np.uintp(2) * i + np.uintp(1)] = even[i], odd[i]


@parallel
def _unzip(both: Array, even: Array, odd: Array) -> None:
    for i in prange(len(even)):
        even[i], odd[i] = both[np.uintp(2) * i], both[np.uintp(2) * i + np.uintp(1)]
