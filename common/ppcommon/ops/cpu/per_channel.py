"""Passes over a map with per-channel constants: the core of BatchNorm, biases and SE.

A map is seen as [groups, pixels · C], and its constants as [groups, fields, C]. They are repeated
into runs of a few hundred floats, so that the loops vectorise for any number of channels.

Every activation is v · clip(gain · v + offset, floor, 1), so one kernel serves them all.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import prange

from ppcommon.arrays import Array
from ppcommon.ops.activation import Activation
from ppcommon.ops.cpu.jit import parallel, serial, thread_count
from ppcommon.ops.cpu.memory import empty
from ppcommon.ops.cpu.spans import aligned, aligned_zeros, share

Gate = tuple[np.float32, np.float32, np.float32]

_STEP = 1e18  # a gain that turns the gate into a step
_ONE = np.float32(1)
_FLUSH = 64  # runs summed in float32 before the sums move to float64


@cache
def gate_of(activation: Activation) -> Gate:
    gain, offset, floor = {
        "linear": (0, 1, 0),
        "relu": (_STEP, 0, 0),
        "leaky": (_STEP, 0, activation.slope),
        "hswish": (1 / 6, 0.5, 0),
    }[activation.kind]
    return np.float32(gain), np.float32(offset), np.float32(floor)


def scale_shift(z: Array, constants: Array, gate: Gate) -> Array:
    """activation(z · scale + shift), with constants (scale, shift)."""
    out = empty(*z.shape)
    groups = len(constants)
    _scale_shift(z.reshape(groups, -1), constants, gate, out.reshape(groups, -1), thread_count())
    return out


def moments(z: Array, groups: int) -> Array:
    """The mean and variance of each channel, as [groups, 2, C]."""
    sums = np.zeros((thread_count(), groups, 2, z.shape[-1]))
    flat = z.reshape(groups, -1)
    _moments(flat, sums)
    return _finish_moments(flat, sums)


def gradient_sums(dy: Array, z: Array, constants: Array, gate: Gate) -> Array:
    """Σg and Σg·(z − centre) as [groups, 2, C], g being `dy` taken back through the activation.

    The constants are (scale, shift, centre).
    """
    groups, _, channels = constants.shape
    sums = np.zeros((thread_count(), groups, 2, channels))
    _gradient_sums(dy.reshape(groups, -1), z.reshape(groups, -1), constants, gate, sums)
    return sums.sum(axis=0).astype(np.float32)


def input_gradient(dy: Array, z: Array, constants: Array, gate: Gate) -> Array:
    """g · scale + z · slope + offset, with constants (scale, shift, slope, offset)."""
    out = empty(*z.shape)
    flat = (array.reshape(len(constants), -1) for array in (dy, z, out))
    _input_gradient(*flat, constants, gate, thread_count())
    return out


@serial
def _repeated(constants: Array) -> Array:
    fields, channels = constants.shape
    repeats = 1
    while repeats * channels < 384 or (repeats * channels % 32 and repeats * channels < 1024):
        repeats *= 2
    runs = aligned(fields * repeats * channels).reshape(fields, repeats * channels)
    for field in range(fields):
        for repeat in range(repeats):
            run = runs[field, repeat * channels :]
            for c in range(channels):
                run[c] = constants[field, c]
    return runs


@serial
def _pixels_of(flat: Array, channels: int, part: int, parts: int) -> Array:
    begin, end = share(len(flat) // channels, part, parts)
    return flat[begin * channels : end * channels]


@serial
def _flush(runs: Array, sums: Array) -> None:
    channels = sums.shape[1]
    for field in range(2):
        for start in range(0, runs.shape[1], channels):
            run = runs[field, start:]
            for c in range(channels):
                sums[field, c] += run[c]
                run[c] = 0


@serial
def _activated(v: Any, gate: Gate) -> Any:
    gain, offset, floor = gate
    t = gain * v + offset
    t = t if t > floor else floor
    return v * (t if t < _ONE else _ONE)


@serial
def _derivative(v: Any, gate: Gate) -> Any:
    gain, offset, floor = gate
    t = gain * v + offset
    inside = t + gain * v if t > floor else floor
    return inside if t < _ONE else _ONE


@parallel
def _scale_shift(z: Array, constants: Array, gate: Gate, out: Array, parts: int) -> None:
    for part in prange(parts):
        for group in range(len(z)):
            channels = constants.shape[2]
            mine = _pixels_of(z[group], channels, part, parts)
            target = _pixels_of(out[group], channels, part, parts)
            _scale_shift_span(mine, _repeated(constants[group]), gate, target)


@serial
def _scale_shift_span(z: Array, runs: Array, gate: Gate, out: Array) -> None:
    scale, shift = runs[0], runs[1]
    for start in range(0, len(z), len(scale)):
        source, target = z[start : start + len(scale)], out[start:]
        for i in range(len(source)):
            target[i] = _activated(source[i] * scale[i] + shift[i], gate)


@parallel
def _moments(z: Array, sums: Array) -> None:
    parts, groups, _, channels = sums.shape
    for part in prange(parts):
        for group in range(groups):
            mine = _pixels_of(z[group], channels, part, parts)
            _moments_span(mine, _pivot(z[group], channels), sums[part, group])


@serial
def _pivot(z: Array, channels: int) -> Array:
    """A pixel from the middle. Measuring from it keeps a large mean from drowning the variance."""
    start = len(z) // channels * 7 // 13 * channels
    return z[start : start + channels].reshape(1, channels)


@serial
def _moments_span(z: Array, pivot: Array, sums: Array) -> None:
    centre = _repeated(pivot)[0]
    runs = aligned_zeros(2, len(centre))
    first, second = runs[0], runs[1]
    for count, start in enumerate(range(0, len(z), len(centre))):
        source = z[start : start + len(centre)]
        for i in range(len(source)):
            offset = source[i] - centre[i]
            first[i] += offset
            second[i] += offset * offset
        if count % _FLUSH == _FLUSH - 1:
            _flush(runs, sums)
    _flush(runs, sums)


@serial
def _finish_moments(z: Array, sums: Array) -> Array:
    parts, groups, _, channels = sums.shape
    pixels = z.shape[1] // channels
    out = np.empty((groups, 2, channels), np.float32)
    for group in range(groups):
        pivot = _pivot(z[group], channels)
        for c in range(channels):
            offset = square = 0.0
            for part in range(parts):
                offset += sums[part, group, 0, c] / pixels
                square += sums[part, group, 1, c] / pixels
            out[group, 0, c] = pivot[0, c] + offset
            out[group, 1, c] = abs(square - offset * offset)
    return out


@parallel
def _gradient_sums(dy: Array, z: Array, constants: Array, gate: Gate, sums: Array) -> None:
    parts, groups, _, channels = sums.shape
    for part in prange(parts):
        for group in range(groups):
            _gradient_sums_span(
                _pixels_of(dy[group], channels, part, parts),
                _pixels_of(z[group], channels, part, parts),
                _repeated(constants[group]),
                gate,
                sums[part, group],
            )


@serial
def _gradient_sums_span(dy: Array, z: Array, constants: Array, gate: Gate, sums: Array) -> None:
    scale, shift, centre = constants[0], constants[1], constants[2]
    runs = aligned_zeros(2, len(scale))
    first, second = runs[0], runs[1]
    for count, start in enumerate(range(0, len(z), len(scale))):
        source, gradient = z[start : start + len(scale)], dy[start:]
        for i in range(len(source)):
            g = gradient[i] * _derivative(source[i] * scale[i] + shift[i], gate)
            first[i] += g
            second[i] += g * (source[i] - centre[i])
        if count % _FLUSH == _FLUSH - 1:
            _flush(runs, sums)
    _flush(runs, sums)


@parallel
def _input_gradient(
    dy: Array, z: Array, out: Array, constants: Array, gate: Gate, parts: int
) -> None:
    groups, _, channels = constants.shape
    for part in prange(parts):
        for group in range(groups):
            _input_gradient_span(
                _pixels_of(dy[group], channels, part, parts),
                _pixels_of(z[group], channels, part, parts),
                _repeated(constants[group]),
                gate,
                _pixels_of(out[group], channels, part, parts),
            )


@serial
def _input_gradient_span(dy: Array, z: Array, runs: Array, gate: Gate, out: Array) -> None:
    scale, shift, slope, offset = runs[0], runs[1], runs[2], runs[3]
    for start in range(0, len(z), len(scale)):
        source, gradient, target = z[start : start + len(scale)], dy[start:], out[start:]
        for i in range(len(source)):
            g = gradient[i] * _derivative(source[i] * scale[i] + shift[i], gate)
            target[i] = g * scale[i] + source[i] * slope[i] + offset[i]
