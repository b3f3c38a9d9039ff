"""The order in which a group's channels can go, and the harm that each does by going.

A channel's readers are refitted to the rest, so only what the rest cannot predict of it is lost:
the "optimal brain surgeon" of Hassibi and Stork, for whole channels.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ppcommon.arrays import Array, Weights
from ppcommon.pruning.regression import centred, damped_covariance
from ppcommon.pruning.sampling import Sample
from ppcommon.pruning.wiring import Channel, Wiring


@dataclass(frozen=True)
class Ranking:
    channels: list[Channel]  # the most needed first
    harms: Array  # for each number of them that is kept, from none to all

    def harm(self, share: float) -> float:
        return float(self.harms[round(share * len(self.channels))])


def rankings(wiring: Wiring, weights: Weights, samples: dict[str, Sample]) -> dict[str, Ranking]:
    factors = {name: _factors(weights[f"{name}.weight"], each) for name, each in samples.items()}
    return {group: _ranked(makers, wiring, factors) for group, makers in wiring.groups.items()}


def _factors(kernel: Array, sample: Sample) -> tuple[Array, Array]:
    """The harm of changing inputs, as a quadratic form; and the inverse of their covariance."""
    matrix = kernel[:, :, 0, 0].astype(np.float64)
    covariance = damped_covariance(centred(sample.inputs, sample.weights)[1])
    return matrix.T @ sample.curvature @ matrix, np.linalg.inv(covariance)


class _Reader:
    """One convolution's columns for a group's channels, as they are removed one by one."""

    def __init__(self, form: Array, inverse: Array, owners: Array) -> None:
        columns = np.flatnonzero(owners >= 0)
        self.owners = owners[columns]  # a ghost block reads each channel twice
        self.form, self.inverse = (each[np.ix_(columns, columns)] for each in (form, inverse))

    def harms(self, count: int) -> Array:
        each = self.form.diagonal() / np.maximum(self.inverse.diagonal(), 1e-30)
        return np.bincount(self.owners, each, count)

    def remove(self, channel: int) -> float:
        harm = 0.0
        for column in np.flatnonzero(self.owners == channel):
            own, pivot = self.form[column, column], self.inverse[column, column]
            harm += own / pivot
            taken_over = self.inverse[column] / pivot
            change = np.outer(self.form[column] - own / 2 * taken_over, taken_over)
            self.form -= change + change.T
            self.inverse -= np.outer(self.inverse[column], taken_over)
        return harm


def _ranked(makers: list[str], wiring: Wiring, factors: dict[str, tuple[Array, Array]]) -> Ranking:
    channels = [each for maker in makers for each in wiring.convolutions[maker].outputs]
    numbers = {channel: number for number, channel in enumerate(channels)}
    readers = {}
    for name in sorted(frozenset().union(*(wiring.readers[each] for each in channels))):
        owners = np.array([numbers.get(each, -1) for each in wiring.convolutions[name].inputs])
        readers[name] = _Reader(*factors[name], owners)
    order, harms = [], [0.0]
    kinds = _by_kind(channels, wiring)
    for kind in _turns(kinds):
        names = wiring.readers[channels[kind[0]]]
        each = sum(readers[name].harms(len(channels)) for name in sorted(names))
        gone = kind.pop(int(np.argmin(np.take(each, kind))))
        order.append(channels[gone])
        harms.append(harms[-1] + sum(readers[name].remove(gone) for name in sorted(names)))
    return Ranking(order[::-1], np.array(harms[::-1]))


def _by_kind(channels: list[Channel], wiring: Wiring) -> list[list[int]]:
    """Channels are of one kind if they have the same maker and the same readers."""
    kinds = defaultdict(list)
    for number, channel in enumerate(channels):
        kinds[channel.maker, wiring.readers[channel]].append(number)
    return list(kinds.values())


def _turns(kinds: list[list[int]]) -> list[list[int]]:
    """A narrower shuffle has the same share of every kind, so they take turns at losing one."""
    turns = [((gone + 0.5) / len(kind), kind) for kind in kinds for gone in range(len(kind))]
    return [kind for _, kind in sorted(turns, key=lambda turn: turn[0])]
