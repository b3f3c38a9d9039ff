"""Training batches.

Workers are threads: decoding and warping release the GIL, and threads need no shared memory,
copy no data set and cannot be left behind. Every picture has a random stream of its own, so the
batches depend on the seed alone.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.config import Augment, Fit
from ppcommon.data.augment import Example, augmented
from ppcommon.data.clutter import clutter
from ppcommon.data.dataset import Sample, input_scale
from ppcommon.data.focus import Focus
from ppcommon.data.scenes import Piece, composed
from ppcommon.runtime.geometry import GREY, Geometry, filled
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.threads import map_ahead

_INTERPOLATIONS = (
    cv2.INTER_NEAREST,
    cv2.INTER_LINEAR,
    cv2.INTER_AREA,
    cv2.INTER_CUBIC,
    cv2.INTER_LANCZOS4,
)
SMALLEST_SIDE = 64
_MOST_BACKGROUNDS = 0.25  # in an epoch, for each of its other pictures
_TILED = 0.85  # the rest show a whole picture, which prediction looks at too
_FOCUSED = 0.7  # the rest lie anywhere, so that empty parts are seen
_CLUTTER_BEHIND = 0.5  # the rest lie on grey


class Batch(NamedTuple):
    images: Array  # RGB uint8 [N, H, W, 3]
    boxes: Array  # float32 [N, G, 4]
    classes: Array  # int64 [N, G]
    weights: Array  # float32 [N, G], 0 for padding
    unlabelled: Array | None = None  # float32, as in `Targets`


class _Task(NamedTuple):
    sample: Sample
    geometry: Geometry
    interpolation: int
    progress: float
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
    tile: int | None = None  # most examples are then windows of this size
    backgrounds: Sequence[Sample] = ()  # each epoch draws some of them
    _cache: dict[str, Array] = field(default_factory=dict)
    _cached: int = 0  # bytes
    _caching: threading.Lock = field(default_factory=threading.Lock)

    def __len__(self) -> int:
        per_step = self.batch * self.devices * self.accumulate
        return math.ceil(epoch_length(self.samples, self.backgrounds) / per_step) * self.accumulate

    def epoch(self, number: int, progress: float = 0.0) -> Iterator[Batch]:
        tasks = self._tasks(number, progress)
        examples = map_ahead(self._example, tasks, self.workers, ahead=2 * self.batch)
        while group := list(islice(examples, self.batch)):
            yield collate(group)

    def _tasks(self, epoch: int, progress: float) -> Iterator[_Task]:
        random = np.random.default_rng([self.seed, epoch])
        # The last batch is filled up from the start, so that every step is as large as the rest.
        shape = (len(self), self.devices, self.batch)
        samples = list(self.samples)
        if extra := epoch_length(samples, self.backgrounds) - len(samples):
            drawn = random.choice(len(self.backgrounds), extra, replace=False)
            samples += [self.backgrounds[index] for index in drawn]
        order = np.resize(random.permutation(len(samples)), shape)
        low, high = (limit // 32 for limit in self.augment.size_range)
        for step, shares in enumerate(order):
            change = 32 * int(random.integers(low, high + 1))
            height, width = (max(side + change, min(side, SMALLEST_SIDE)) for side in self.size)
            geometry = Geometry((height, width), self.fit)
            interpolation = int(random.choice(_INTERPOLATIONS))
            for slot, index in enumerate(shares[self.rank], self.rank * self.batch):
                seed = (self.seed, epoch, step + 1, slot)
                yield _Task(samples[index], geometry, interpolation, progress, seed)

    def _example(self, task: _Task) -> Example:
        random, augment = np.random.default_rng(task.seed), self.augment
        sample, size = task.sample, task.geometry.size

        def happens(chance: float) -> bool:
            return chance > 0 and random.random() < chance

        if happens(augment.clutter):
            return Example(clutter(size, random), np.zeros((0, 4)), np.zeros(0), np.zeros(0))
        if happens(augment.mosaic * (task.progress < augment.mosaic_until)):
            chosen = self._focus.mosaic(sample, random)
        elif happens(_TILED if self.tile else augment.zoom):
            chosen = [(sample, self._focus.within(sample, random) if happens(_FOCUSED) else None)]
        else:
            others = random.integers(
                len(self.samples), size=int(task.progress < augment.mixup_until)
            )
            mixed = [sample, *(self.samples[index] for index in others)]
            sources = [(each, self._picture(each)) for each in mixed]
            example = augmented(sources, task.geometry, task.interpolation, augment, random)
            whole = (0, 0, *size[::-1])
            return example._replace(unlabelled=[(whole, each.unlabelled) for each in mixed])
        pictures = {each: self._picture(each) for each in {each for each, _ in chosen}}
        pieces = [
            Piece(each, pictures[each], input_scale(each.size, task.geometry, self.tile), focus)
            for each, focus in chosen
        ]
        cluttered = augment.clutter and happens(_CLUTTER_BEHIND)
        canvas = clutter(size, random) if cluttered else filled(size, GREY)
        return composed(pieces, canvas, augment, random)

    @cached_property
    def _focus(self) -> Focus:
        return Focus(self.samples)

    def _picture(self, sample: Sample) -> Array:
        picture = self._cache.get(sample.path)
        if picture is None:
            scale = input_scale(sample.size, Geometry(self.size, self.fit), self.tile)
            height, width = np.rint(sample.size * scale[::-1]).clip(min=1).astype(int).tolist()
            picture = read_picture(sample.path, (height, width))[0]
            # The memory is not spent where it would hold under a fifth of such pictures.
            if picture.nbytes * len(self._focus.samples) <= 5 * self.cache_bytes:
                self._keep(sample.path, picture)
        return picture

    def _keep(self, path: str, picture: Array) -> None:
        with self._caching:
            if path not in self._cache and self._cached + picture.nbytes <= self.cache_bytes:
                self._cache[path] = picture
                self._cached += picture.nbytes


def epoch_length(samples: Sequence[Sample], backgrounds: Sequence[Sample]) -> int:
    """However many backgrounds there are, they do not crowd the objects out."""
    return len(samples) + min(len(backgrounds), math.ceil(_MOST_BACKGROUNDS * len(samples)))


def collate(examples: Sequence[Example]) -> Batch:
    shape = len(examples), max(1, *(len(example.boxes) for example in examples))
    batch = Batch(
        np.stack([example.pixels for example in examples]),
        np.zeros((*shape, 4), np.float32),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.float32),
        _unlabelled(examples),
    )
    for row, example in enumerate(examples):
        for padded, values in zip(batch[1:4], example[1:4], strict=True):
            padded[row, : len(values)] = values
    return batch


def _unlabelled(examples: Sequence[Example]) -> Array | None:
    ids = [max(classes) for example in examples for _, classes in example.unlabelled if classes]
    if not ids:
        return None
    most = max(len(example.unlabelled) for example in examples)
    regions = np.zeros((len(examples), most, 4 + max(ids) + 1), np.float32)
    for rows, example in zip(regions, examples, strict=True):
        for row, (box, classes) in zip(rows, example.unlabelled, strict=False):
            row[:4] = np.add(box, (-1, -1, 1, 1))  # a prior may lie right on an edge
            row[4:][list(classes)] = 1
    return regions
