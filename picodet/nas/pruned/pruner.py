"""From a trained model to a child of a given shape and cost."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import count, islice

import numpy as np

from picodet.config import PicoDetConfig
from picodet.model import PicoDet
from picodet.nas.child import Child
from picodet.nas.costs import Costs
from ppcommon.arrays import Size
from ppcommon.config import Augment
from ppcommon.data.loader import Batch, Loader
from ppcommon.data.symmetry import with_symmetries
from ppcommon.progress import silence
from ppcommon.pruning.allotting import Pricing, Widths, narrower, narrowest
from ppcommon.pruning.surgery import Surgery
from ppcommon.pruning.wiring import wiring_of
from ppcommon.training.job import Job
from ppcommon.weights.checkpoint import Checkpoint
from ppcommon.weights.starting import start_from

_PIXELS = 5e6  # that are looked at for one cut, in at least 2 batches and at most 8
_BATCH = 8
_DEEPEST_CUT = 0.45  # the least share of the cost that is left before channels are ranked anew


class Pruner:
    def __init__(self, job: Job, base: PicoDetConfig, costs: Costs, seed: int) -> None:
        self.job, self.base, self.costs, self.seed = job, base, costs, seed
        self.least_cost = cache(self._least_cost)

    def build(self, child: Child) -> PicoDet:
        return PicoDet(child.config(self.base), len(self.job.card.classes))

    def _least_cost(self, child: Child) -> float:
        """Narrowing can always get it this low."""
        wiring = wiring_of(self.build(child), child.size)
        return self.costs.of(
            self.build(_narrowed(child, narrowest(wiring, self.costs.target.block)))
        )

    def pruned(self, parent: Checkpoint, child: Child, limit: float) -> PicoDet:
        """`child` has the parent's widths, and may lack some of its layers."""
        model = self.build(replace(Child.of(parent.config), size=child.size, strides=child.strides))
        with silence():
            start_from(model, self.job.card.classes, parent, "The parent")
        if model.config.cuts != child.cuts:
            model = self._surgery(model).into(self.build(child))
        before = math.inf
        while limit < (cost := self.costs.of(model)) < before:
            before = cost
            cuts = math.ceil(math.log(limit / cost) / math.log(_DEEPEST_CUT))
            model = self._narrowed_to(model, limit * (cost / limit) ** (1 - 1 / cuts))
        return model

    def _narrowed_to(self, model: PicoDet, limit: float) -> PicoDet:
        surgery = self._surgery(model)
        pricing = Pricing(surgery.wiring, self.costs.of_layer)
        # What lies between the layers has no price here, so each try is measured whole.
        allowed = limit * pricing(pricing.full) / self.costs.of(model)
        for widths in narrower(pricing, surgery.rankings, self.costs.target.block, allowed):
            if pricing(widths) <= allowed:
                changed = {name: n for name, n in widths.items() if n != pricing.full[name]}
                smaller = self.build(_narrowed(Child.of(model.config), changed))
                if (cost := self.costs.of(smaller)) <= limit:
                    return surgery.into(smaller)
                allowed = pricing(widths) - (cost - limit)
        return surgery.into(self.build(_narrowed(Child.of(model.config), widths)))

    def _surgery(self, model: PicoDet) -> Surgery:
        size = model.config.size
        batches = int(np.clip(round(_PIXELS / math.prod(size) / _BATCH), 2, 8))
        return Surgery(model, list(islice(self._batches(size), batches)))

    def _batches(self, size: Size) -> Iterator[Batch]:
        samples = self.job.training.samples
        loader = Loader(samples, self._augment, size, _BATCH, self.seed, fit=self.base.fit)
        return (batch for epoch in count() for batch in loader.epoch(epoch))

    @cached_property
    def _augment(self) -> Augment:
        with silence():
            augment = with_symmetries(self.base.finetune.augment, self.job.training.samples)
        return replace(augment, size_range=(0, 0))


def _narrowed(child: Child, widths: Widths) -> Child:
    return replace(child, cuts=replace(child.cuts, widths=child.cuts.widths | widths))
