"""Training batches.

Workers are threads: decoding and warping release the GIL, and threads need no shared memory,
copy no data set and cannot be left behind. Every picture has a random stream of its own, so the
batches depend on the seed alone.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.config import Augment, Fit
from ppcommon.data.augment import Example, augmented
from ppcommon.data.dataset import Sample
from ppcommon.runtime.geometry import Geometry
from ppcommon.threads import map_ahead

_INTERPOLATIONS = (
    cv2.INTER_NEAREST,
    cv2.INTER_LINEAR,
    cv2.INTER_AREA,
    cv2.INTER_CUBIC,
    cv2.INTER_LANCZOS4,
)
_SMALLEST_SIDE = 64


class Batch(NamedTuple):
    images: Array  # RGB uint8 [N, H, W, 3]
    boxes: Array  # float32 [N, G, 4]
    classes: Array  # int64 [N, G]
    weights: Array  # float32 [N, G], 0 for padding


class _Task(NamedTuple):
    sample: int
    geometry: Geometry
    interpolation: int
    mixup: bool
    seed: tuple[int, ...]


@dataclass
class Loader:
    samples: Sequence[Sample]
    augment: Augment
    size: Size
    batch: int  # on this device
    seed: int = 0
    workers: int = 0
    rank: int = 0
    devices: int = 1
    accumulate: int = 1  # an epoch is a whole number of this many batches
    cache_bytes: int = 0
    fit: Fit = "stretch"
    _cache: dict[int, Array] = field(default_factory=dict)
    _cached: int = 0  # bytes
    _caching: threading.Lock = field(default_factory=threading.Lock)

    def __len__(self) -> int:
        per_step = self.batch * self.devices * self.accumulate
        return math.ceil(len(self.samples) / per_step) * self.accumulate

    def epoch(self, number: int, progress: float = 0.0) -> Iterator[Batch]:
        tasks = self._tasks(number, mixup=progress < self.augment.mixup_until)
        examples = map_ahead(self._example, tasks, self.workers, ahead=2 * self.batch)
        while group := list(islice(examples, self.batch)):
            yield collate(group)

    def _tasks(self, epoch: int, mixup: bool) -> Iterator[_Task]:
        random = np.random.default_rng([self.seed, epoch])
        # The last batch is filled up from the start, so that every step is as large as the rest.
        shape = (len(self), self.devices, self.batch)
        order = np.resize(random.permutation(len(self.samples)), shape)
        low, high = (limit // 32 for limit in self.augment.size_range)
        for step, shares in enumerate(order):
            change = 32 * int(random.integers(low, high + 1))
            height, width = (max(side + change, min(side, _SMALLEST_SIDE)) for side in self.size)
            interpolation = int(random.choice(_INTERPOLATIONS))
            for slot, sample in enumerate(shares[self.rank], self.rank * self.batch):
                seed = (self.seed, epoch, step + 1, slot)
                yield _Task(sample, Geometry((height, width), self.fit), interpolation, mixup, seed)

    def _example(self, task: _Task) -> Example:
        random = np.random.default_rng(task.seed)
        chosen = [task.sample, *random.integers(len(self.samples), size=int(task.mixup))]
        sources = [(self.samples[index], self._picture(index)) for index in chosen]
        return augmented(sources, task.geometry, task.interpolation, self.augment, random)

    def _picture(self, index: int) -> Array:
        picture = self._cache.get(index)
        if picture is None:
            picture = Geometry(self.size, self.fit).read(self.samples[index].path)[0]
            # The memory is not spent where it would hold under a fifth of such pictures.
            if picture.nbytes * len(self.samples) <= 5 * self.cache_bytes:
                self._keep(index, picture)
        return picture

    def _keep(self, index: int, picture: Array) -> None:
        with self._caching:
            if index not in self._cache and self._cached + picture.nbytes <= self.cache_bytes:
                self._cache[index] = picture
                self._cached += picture.nbytes


def collate(examples: Sequence[Example]) -> Batch:
    shape = len(examples), max(1, *(len(example.boxes) for example in examples))
    batch = Batch(
        np.stack([example.pixels for example in examples]),
        np.zeros((*shape, 4), np.float32),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.float32),
    )
    for row, example in enumerate(examples):
        for padded, values in zip(batch[1:], example[1:], strict=True):
            padded[row, : len(values)] = values
    return batch
