"""Ops that move or rescale channels."""

from collections.abc import Sequence

import numpy as np
from numba import prange
from paddle import Tensor

from ppcommon.arrays import Array
from ppcommon.ops.activation import LINEAR
from ppcommon.ops.cpu import per_channel
from ppcommon.ops.cpu.bridge import apply
from ppcommon.ops.cpu.jit import parallel, serial, thread_count
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.recomputing import recall, with_recipe
from ppcommon.ops.cpu.simd import LANES, load_some, store
from ppcommon.ops.cpu.spans import share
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
    if len(maps) == 1:
        return maps[0]
    widths = [x.shape[3] for x in maps]
    saved = [recall(x) for x in maps]
    y = apply(lambda *parts: (_joined(parts), lambda dy: _parted(dy, widths)), *maps)
    return with_recipe(y, lambda: _joined([part() for part in saved]))


def halves(x: Tensor) -> list[Tensor]:
    return split(x, [x.shape[3] // 2] * 2)


def split(x: Tensor, widths: list[int]) -> list[Tensor]:
    """Along the last axis."""
    if sum(widths) != x.shape[-1] or min(widths) < 1:
        raise ValueError(f"cannot split {x.shape[-1]} channels into {widths}")
    return apply(lambda x: (_parted(x, widths), lambda *parts: [_joined(parts)]), x)


def _joined(parts: Sequence[Array]) -> Array:
    whole = empty(*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
    _move_channels(_pixels(whole), tuple(map(_pixels, parts)), True, thread_count())
    return whole


def _parted(whole: Array, widths: list[int]) -> list[Array]:
    parts = [empty(*whole.shape[:-1], width) for width in widths]
    _move_channels(_pixels(whole), tuple(map(_pixels, parts)), False, thread_count())
    return parts


def _pixels(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


@parallel
def _move_channels(whole: Array, parts: tuple[Array, ...], joining: bool, workers: int) -> None:
    for worker in prange(workers):
        _move_share(whole, parts, share(len(whole), worker, workers), joining)


@serial
def _move_share(
    whole: Array, parts: tuple[Array, ...], pixels: tuple[int, int], joining: bool
) -> None:
    for pixel in range(pixels[0], pixels[1]):
        start = pixel * whole.shape[1]
        for part in parts:
            count = part.shape[1]
            for c in range(0, count, LANES):
                own, left = pixel * count + c, count - c
                if joining:
                    store(whole, start + c, load_some(part, own, left), left)
                else:
                    store(part, own, load_some(whole, start + c, left), left)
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
