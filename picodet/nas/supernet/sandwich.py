"""A supernet's training step: the largest child, the smallest and six at random."""

from collections import Counter
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from paddle import Tensor

from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.network import Supernet
from ppcommon.arrays import Size
from ppcommon.data.loader import Batch
from ppcommon.training.flat import overwrite
from ppcommon.training.stepper import Stepper

RANDOM_CHILDREN = 6
_CLIP_NORM = 10.0  # for a recipe that has none; the paper clips, and does not say where


class SandwichStepper(Stepper):
    def __init__(self, layout: Layout, seed: int, *arguments: Any) -> None:
        super().__init__(*arguments)
        recipe = self.plan.recipe
        recipe = replace(recipe, clip_norm=recipe.clip_norm or _CLIP_NORM)
        self.plan = replace(self.plan, recipe=recipe)
        self.supernet, self.seed = Supernet(self.model, layout), seed

    def backward(self, batch: Batch, share: float) -> dict[str, Tensor]:
        space, random = self.supernet.layout.space, np.random.default_rng([self.seed, self.steps])
        drawn = [space.draw(random) for _ in range(RANDOM_CHILDREN)]
        children = [space.largest, space.smallest, *drawn]
        losses: Counter[str] = Counter()
        statistics = None
        for child in children:
            self.supernet.select(child)
            smaller = shrunk(batch, space.largest.size, child.size)
            losses.update(super().backward(smaller, share / len(children)))
            if statistics is None:
                statistics = self.flat.statistics.clone()
        # The largest child is the one that is evaluated meanwhile; others are recalibrated.
        overwrite(self.flat.statistics, statistics)
        return dict(losses)


def shrunk(batch: Batch, full: Size, size: Size) -> Batch:
    """A batch that was drawn for the size `full`, as it would be for `size`."""
    drawn = np.array(batch.images.shape[1:3])
    wanted = np.maximum(drawn + size - full, np.minimum(drawn, 64))
    if (wanted == drawn).all():
        return batch
    images = [
        cv2.resize(image, wanted[::-1], interpolation=cv2.INTER_CUBIC) for image in batch.images
    ]
    scale = np.tile((wanted / drawn)[::-1], 2).astype(np.float32)
    return batch._replace(images=np.stack(images), boxes=batch.boxes * scale)
