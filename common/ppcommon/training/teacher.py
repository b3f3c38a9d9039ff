"""A trained model that another learns from, and the differences between the two."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import paddle
from paddle import Tensor

from ppcommon.config import Config
from ppcommon.data.loader import Batch
from ppcommon.layers.model import Model, Outputs
from ppcommon.training.objectives import Objective, Pass, Step
from ppcommon.weights.checkpoint import Checkpoint

TINY = 1e-6
_SMALLEST_SIDE = 8  # pixels, added to a box's, so that a tiny box's errors do not outweigh the rest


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


def with_terms(
    inner: Objective, batch: Batch, step: Step, terms: Callable[[Outputs], dict[str, Tensor]]
) -> Iterator[Pass]:
    """`inner`'s passes, each with more terms of the model's outputs.

    Those are multiplied by the pass's own loss, whose size differs tenfold between the families.
    """
    seen = []

    def forward(images: Tensor) -> Outputs:
        seen.append(step.forward(images))
        return seen[-1]

    for losses, share in inner.passes(batch, step._replace(forward=forward)):
        scale = paddle.add_n(list(losses.values())).detach()
        yield Pass(losses | {name: term * scale for name, term in terms(seen.pop()).items()}, share)


def divergence(found: Tensor, wanted: Tensor) -> Tensor:
    """Kullback and Leibler's, between two chances."""
    there, absent = (
        theirs * ((theirs + TINY) / (ours + TINY)).log()
        for ours, theirs in ((found, wanted), (1 - found, 1 - wanted))
    )
    return there + absent


def displacement(found: Tensor, wanted: Tensor) -> Tensor:
    """[N, P]: how far the boxes' sides are off, in the wanted boxes' widths and heights."""
    sizes = (wanted[..., 2:] - wanted[..., :2] + _SMALLEST_SIDE).tile([1, 1, 2])
    return ((found - wanted).abs() / sizes).sum(axis=2)
