"""A short run of quantisation-aware training, on pictures that need no labels."""

from collections.abc import Iterator, Mapping
from copy import deepcopy

import numpy as np

from ppcommon.arrays import Array
from ppcommon.config import Recipe
from ppcommon.data.loader import Batch
from ppcommon.graph.grids import Grid
from ppcommon.layers.model import Model
from ppcommon.progress import bar
from ppcommon.training.devices import Devices, compute_threads
from ppcommon.training.plan import make_plan
from ppcommon.training.quantisation_aware import QuantisationAware
from ppcommon.training.stepper import Stepper

STEPS = 300
_BATCH = 4
_RECIPE = Recipe(rate=5e-5, total_batch=_BATCH, weight_decay=0.0, clip_norm=1.0)


def retrained(
    model: Model, grids: Mapping[str, Grid], symmetric: bool, pictures: Array, threads: int
) -> tuple[Model, dict[str, Grid]]:
    """A copy of `model` that suffers less from rounding, and its grids."""
    pupil, averaged = deepcopy(model), deepcopy(model)
    objective = QuantisationAware(pupil, model, grids, symmetric)
    plan = make_plan(_RECIPE, STEPS * _BATCH, 0, epochs=1)
    on_gpu = model.parameters()[0].place.is_gpu_place()
    stepper, batches = Stepper(pupil, averaged, objective, plan, Devices(on_gpu)), _varied(pictures)
    with compute_threads(threads):
        for _ in bar("training for int8", STEPS, iterable=range(STEPS)):
            stepper.step([next(batches)])
    return averaged, objective.grids()


def _varied(pictures: Array) -> Iterator[Batch]:
    """Mirrored and rolled, so that few pictures are not learned by heart. The teacher sees the same."""
    random, nothing = np.random.default_rng(0), np.zeros((_BATCH, 0), np.float32)

    def changed(pixels: Array) -> Array:
        reach = np.array(pixels.shape[:2]) // 8
        return np.roll(pixels[:, :: random.choice([1, -1])], random.integers(-reach, reach), (0, 1))

    while True:
        chosen = pictures[random.integers(len(pictures), size=_BATCH)]
        yield Batch(np.stack([changed(pixels) for pixels in chosen]), nothing, nothing, nothing)
