"""Which objects a composed picture is built around. Those of rare classes get more turns."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from ppcommon.arrays import Array
from ppcommon.data.dataset import Sample

_SLOW_TO_DECODE = 4_000_000  # pixels


class Focus:
    """A class's share of the draws is as the square root of its number of objects."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = list(dict.fromkeys(samples))
        ids = np.concatenate([_trained(sample)["class_id"] for sample in self.samples])
        self._weights = np.bincount(ids).clip(min=1) ** -0.5
        totals = [self._weights[_trained(sample)["class_id"]].sum() for sample in self.samples]
        self._ends = np.cumsum(totals)

    def within(self, sample: Sample, random: Generator) -> Array | None:
        """The box of one of its objects, if it has any."""
        objects = _trained(sample)
        if not len(objects):
            return None
        return objects["box"][_drawn(np.cumsum(self._weights[objects["class_id"]]), random)]

    def mosaic(self, first: Sample, random: Generator) -> list[tuple[Sample, Array | None]]:
        """Four pictures, each with a box to show. A very large picture gives all four itself."""
        samples = [first] * 4
        if first.size[0] * first.size[1] < _SLOW_TO_DECODE:
            samples[1:] = (self.samples[_drawn(self._ends, random)] for _ in range(3))
        return [(sample, self.within(sample, random)) for sample in samples]


def _trained(sample: Sample) -> Array:
    return sample.objects[~sample.objects["crowd"]]


def _drawn(ends: Array, random: Generator) -> int:
    """An index, by the weights whose running totals are `ends`."""
    return int(np.searchsorted(ends[:-1], random.random() * ends[-1], side="right"))
