"""A recipe made definite for one data set, batch and number of devices."""

import math
from dataclasses import dataclass, replace

from ppcommon.config import Recipe

_FEWEST_EPOCHS, _MOST_EPOCHS = 12, 150  # of a run whose length comes from the data
_LONGER_FROM_SCRATCH, _FASTER_FROM_SCRATCH = 3, 4  # than fine-tuning; the papers' recipes stay
_ENOUGH_OBJECTS, _GENTLEST = 500, 1 / 3  # for the whole rate; and the least share of it
_EVALUATION_COST = 3  # evaluating a picture, in tenths of training on one


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    epochs: int
    batch: int  # pictures in one pass on one device
    accumulate: int  # passes in one step
    devices: int
    steps_per_epoch: int
    evaluate_every: int  # epochs
    evaluation_steps: float  # about what an evaluation costs

    @property
    def total_batch(self) -> int:
        return self.batch * self.accumulate * self.devices

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def peak_rate(self) -> float:
        """SGD's rate follows the total batch, and AdamW's its square root."""
        ratio = self.total_batch / self.recipe.total_batch
        return self.recipe.rate * (ratio if self.recipe.optimiser == "sgd" else math.sqrt(ratio))

    @property
    def warmup_steps(self) -> int:
        """The recipe's, counted in pictures; never more than a tenth of the run."""
        stated = self.recipe.warmup_steps
        wanted = 100 if stated is None else stated * self.recipe.total_batch / self.total_batch
        return min(round(wanted), self.steps // 10)

    def stretched(self, epoch: int) -> float:
        """One of the recipe's epochs, in a run that may be longer or shorter than the recipe's."""
        return epoch * self.epochs / (self.recipe.epochs or self.epochs)

    def pace(self, position: float, steps_left: float) -> float:
        """How far a step goes in the plan, to end it in so many. Warm-up keeps up to a tenth of them."""
        pace = (self.steps - position) / steps_left
        if position < self.warmup_steps:
            return min(pace, max(1, 10 * self.warmup_steps / steps_left))
        return pace

    def rate(self, step: float) -> float:
        recipe, warmup = self.recipe, self.warmup_steps
        if step < warmup:
            return self.peak_rate * (recipe.warmup_from + (1 - recipe.warmup_from) * step / warmup)
        if recipe.drops:
            epoch = step / self.steps_per_epoch
            return self.peak_rate * 0.1 ** sum(
                epoch >= self.stretched(drop) for drop in recipe.drops
            )
        end = self.stretched(recipe.cosine_epochs) if recipe.cosine_epochs else self.epochs
        done = (step - warmup) / max(1, end * self.steps_per_epoch - warmup)
        return self.peak_rate * (1 + math.cos(math.pi * min(done, 1))) / 2


def for_objects(recipe: Recipe, objects: int) -> Recipe:
    """At its full rate, Muon learns a few objects by heart, and loses what the start knew."""
    if recipe.optimiser != "muon":
        return recipe
    return replace(recipe, rate=recipe.rate * min(max(objects / _ENOUGH_OBJECTS, _GENTLEST), 1))


def make_plan(
    recipe: Recipe,
    pictures: int,
    validation_pictures: int,
    *,
    epochs: int | None = None,
    batch: int | None = None,
    accumulate: int = 1,
    devices: int = 1,
    from_scratch: bool = False,
) -> Plan:
    batch = batch or max(1, recipe.total_batch // recipe.devices)
    # Never more than the data has; but BatchNorm needs two pictures on the smallest maps.
    batch = min(batch, max(2, math.ceil(pictures / (devices * accumulate))))
    derived = min(max(math.ceil(recipe.pictures / pictures), _FEWEST_EPOCHS), _MOST_EPOCHS)
    if from_scratch and recipe.epochs is None:
        derived *= _LONGER_FROM_SCRATCH
        recipe = replace(recipe, rate=recipe.rate * _FASTER_FROM_SCRATCH, backbone_rate=1.0)
    epochs = epochs or recipe.epochs or derived
    steps = math.ceil(pictures / (batch * devices * accumulate))
    # Evaluation gets about a tenth of the time, and at least five turns.
    every = max(1, min(round(_EVALUATION_COST * validation_pictures / pictures), epochs // 5))
    cost = _EVALUATION_COST / 10 * validation_pictures / pictures * steps
    return Plan(recipe, epochs, batch, accumulate, devices, steps, every, cost)
