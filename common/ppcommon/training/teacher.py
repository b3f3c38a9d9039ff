"""A trained model that another learns from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import paddle
from paddle import Tensor

from ppcommon.config import Config
from ppcommon.layers.model import Model, Outputs
from ppcommon.weights.checkpoint import Checkpoint


class Lesson(NamedTuple):
    """What a teacher sees in a batch. None of it has a gradient."""

    levels: Outputs
    boxes: Tensor  # [N, P, 4] in input pixels
    scores: Tensor  # [N, P, K], of the teacher's own classes


@dataclass(frozen=True)
class Teacher:
    """It is no layer, so an objective that holds one neither trains nor saves it."""

    model: Model
    classes: tuple[str, ...]

    @classmethod
    def of(cls, source: Checkpoint, build: Callable[[Config, int], Model]) -> "Teacher":
        model = build(source.config, len(source.card.classes))
        model.assign(source.weights, "The teacher")
        model.eval()
        return cls(model, source.card.classes)

    def lesson(self, images: Tensor, strides: Collection[int]) -> Lesson:
        """At those of its levels that have one of these strides."""
        with paddle.no_grad():
            levels = [level for level in self.model.at_once(images) if level.stride in strides]
            return Lesson(levels, *self.model.decode(levels))
