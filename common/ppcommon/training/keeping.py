"""The objective of `--keep`: a model goes on seeing some classes as its starting model did."""

from collections.abc import Iterator, Mapping

import paddle
from paddle import Tensor

from ppcommon.data.loader import Batch
from ppcommon.layers.model import Level, Model, Outputs, Targets
from ppcommon.layers.unlabelled import unlabelled_at
from ppcommon.layers.variants import DropBlock
from ppcommon.ops.dispatch import stock_ops
from ppcommon.training.objectives import Objective, Pass, Step
from ppcommon.training.teacher import TINY, Lesson, Teacher, displacement, divergence, with_terms

_WEIGHTS = {"kept_class": 0.04, "kept_box": 0.1, "features": 2.0}


class Keeping(Objective):
    """Another objective, and imitation of a teacher that has the model's neck and levels.

    `kept` maps the model's class ids to the teacher's. Those classes are imitated wherever the batch
    has them unlabelled. The pictures may hold few of them, so the neck's maps are imitated too.
    The model must compute as its teacher does: DropBlock is turned off here, and the recipe has to
    freeze BatchNorm.
    """

    def __init__(
        self, model: Model, inner: Objective, teacher: Teacher, kept: Mapping[int, int]
    ) -> None:
        super().__init__()
        self.inner, self._outside = inner, (model, teacher)
        self._ids = paddle.to_tensor(list(kept)), paddle.to_tensor(list(kept.values()))
        for layer in model.sublayers():
            if isinstance(layer, DropBlock):
                layer.enabled = False

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        (model, teacher), (images, targets) = self._outside, step.on_device(batch)
        lesson = teacher.lesson(images, model.strides)
        return with_terms(
            self.inner, batch, step, lambda found: self._differences(found, lesson, targets)
        )

    def _differences(self, found: Outputs, lesson: Lesson, targets: Targets) -> dict[str, Tensor]:
        (model, _), (ours, theirs) = self._outside, self._ids
        with stock_ops():  # a fused decoding has no gradient
            boxes, scores = model.decode(found)
        count, priors, classes = scores.shape
        taught = paddle.zeros([count, priors, classes])
        if targets.unlabelled is not None:
            taught = unlabelled_at(targets.unlabelled, found, priors, classes).astype("float32")
        taught, wanted = taught.index_select(ours, 2), lesson.scores.index_select(theirs, 2)
        likely = (wanted * taught).max(axis=2).square()
        drifts = [_drift(*pair, targets.boxes) for pair in zip(found, lesson.levels, strict=True)]
        terms = {
            "kept_class": (taught * divergence(scores.index_select(ours, 2), wanted)).sum() / count,
            "kept_box": (likely * displacement(boxes, lesson.boxes)).sum() / count,
            "features": paddle.add_n(drifts) / len(drifts),
        }
        return {name: _WEIGHTS[name] * term for name, term in terms.items()}


def _drift(found: Level, wanted: Level, objects: Tensor) -> Tensor:
    """The relative squared change in a neck's map. It is free to change on the labelled objects."""

    def within(axis: int) -> Tensor:
        """[N, G, cells along x or y]"""
        centres = (paddle.arange(found.raw.shape[2 - axis], dtype="float32") + 0.5) * found.stride
        near, far = objects[:, :, axis : axis + 1], objects[:, :, axis + 2 : axis + 3]
        return ((near < centres) & (centres < far)).astype("float32")

    outside = (paddle.matmul(within(1), within(0), transpose_x=True) == 0).astype("float32")
    change = (found.features.astype("float32") - wanted.features).square().sum(axis=3)
    return (change * outside).sum() / (wanted.features.square().sum() + TINY)
