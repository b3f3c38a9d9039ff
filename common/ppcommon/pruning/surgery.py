"""One trained model, studied on some batches, and smaller ones made of it."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ppcommon.data.loader import Batch
from ppcommon.layers.model import Model
from ppcommon.pruning.ranking import rankings
from ppcommon.pruning.refitting import inherit, inherited_places, refit
from ppcommon.pruning.sampling import sampled
from ppcommon.pruning.wiring import wiring_of

M = TypeVar("M", bound=Model)


class Surgery:
    def __init__(self, parent: Model, batches: Sequence[Batch]) -> None:
        """The batches are of the parent's input size."""
        self.wiring, self._weights = wiring_of(parent, parent.config.size), parent.arrays()
        self._samples = sampled(parent, self.wiring, batches)
        self._images = np.concatenate([batch.images for batch in batches])
        self.rankings = rankings(self.wiring, self._weights, self._samples)

    def into(self, child: M) -> M:
        """Gives `child` its weights. It has the parent's input and heads, and fewer of the rest."""
        places = inherited_places(wiring_of(child, child.config.size), self.wiring, self.rankings)
        inherit(child, self._weights, places)
        refit(child, self._weights, places, self._samples, self._images)
        return child
