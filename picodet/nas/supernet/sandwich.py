"""A supernet's training step: the largest child, the smallest and six at random."""

from collections.abc import Iterator

import numpy as np

from picodet.nas.space import Child
from picodet.nas.supernet.network import Supernet
from ppcommon.arrays import Size
from ppcommon.config import Fit
from ppcommon.data.loader import Batch
from ppcommon.runtime.geometry import Geometry
from ppcommon.training.objectives import Objective, Pass, Step

RANDOM_CHILDREN = 6


class Sandwich(Objective):
    """Another objective, on each of those children in turn."""

    clip_norm = 10.0  # the paper clips, and does not say where

    def __init__(self, supernet: Supernet, inner: Objective, seed: int) -> None:
        super().__init__()
        self.supernet, self.inner, self.seed = supernet, inner, seed

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        space, random = self.supernet.layout.space, np.random.default_rng([self.seed, step.number])
        drawn = [space.draw(random) for _ in range(RANDOM_CHILDREN)]
        yield from self._of_child(space.largest, batch, step)
        # The largest child is the one that is evaluated meanwhile; others are recalibrated.
        with step.keeping_statistics():
            for child in (space.smallest, *drawn):
                yield from self._of_child(child, batch, step)

    def _of_child(self, child: Child, batch: Batch, step: Step) -> Iterator[Pass]:
        self.supernet.select(child)
        space = self.supernet.layout.space
        smaller = shrunk(batch, space.largest.size, child.size, space.base.fit)
        for losses, share in self.inner.passes(smaller, step):
            yield Pass(losses, share / (2 + RANDOM_CHILDREN))


def shrunk(batch: Batch, full: Size, size: Size, fit: Fit = "stretch") -> Batch:
    """A batch that was drawn for the size `full`, as it would be for `size`."""
    drawn = np.array(batch.images.shape[1:3])
    wanted = np.maximum(drawn + size - full, np.minimum(drawn, 64))
    if (wanted == drawn).all():
        return batch
    view = Geometry((int(wanted[0]), int(wanted[1])), fit).view(batch.images.shape[1:3])
    images = np.stack([view.pixels(image) for image in batch.images])
    if batch.unlabelled is not None:
        regions, flags = np.split(batch.unlabelled, [4], axis=2)
        batch = batch._replace(unlabelled=np.concatenate([view.to_input(regions), flags], axis=2))
    return batch._replace(images=images, boxes=view.to_input(batch.boxes))
