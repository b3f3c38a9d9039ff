"""A supernet's training step: the largest child, the smallest and six at random."""

from collections.abc import Iterator

import numpy as np
import paddle
from paddle import Tensor

from picodet.nas.supernet.network import Supernet
from ppcommon.data.loader import Batch
from ppcommon.layers.model import Outputs
from ppcommon.training.distilling import imitation
from ppcommon.training.objectives import Objective, Pass, Step
from ppcommon.training.teacher import Lesson, with_terms

RANDOM_CHILDREN = 6


class Sandwich(Objective):
    """Another objective, on each of those children in turn. The largest may teach the others."""

    clip_norm = 10.0  # the paper clips, and does not say where

    def __init__(self, supernet: Supernet, inner: Objective, seed: int, teaching: bool) -> None:
        super().__init__()
        self.supernet, self.inner, self.seed, self.teaching = supernet, inner, seed, teaching

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        for losses, share in self._of_children(batch, step):
            yield Pass(losses, share / (2 + RANDOM_CHILDREN))

    def _of_children(self, batch: Batch, step: Step) -> Iterator[Pass]:
        space, random = self.supernet.layout.space, np.random.default_rng([self.seed, step.number])
        model, lessons = self.supernet.model, []

        def teach(found: Outputs) -> dict[str, Tensor]:
            with paddle.no_grad():
                lessons.append(Lesson(found, *model.decode(found)))
            return {}

        def learn(found: Outputs) -> dict[str, Tensor]:
            return imitation(model, found, lessons[-1]) if self.teaching else {}

        self.supernet.select(space.largest)
        yield from with_terms(self.inner, batch, step, teach)
        # The largest child is the one that is evaluated meanwhile; others are recalibrated.
        with step.keeping_statistics():
            for child in (space.smallest, *(space.draw(random) for _ in range(RANDOM_CHILDREN))):
                self.supernet.select(child)
                yield from with_terms(self.inner, batch, step, learn)
