"""The objective of `--teacher`: the labels, and the scores and boxes of a better model."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import paddle
from paddle import Tensor

from ppcommon.arrays import Array, Size
from ppcommon.data.loader import Batch
from ppcommon.data.shrinking import shrunk
from ppcommon.layers.model import Grid, Model, Outputs, grids_of
from ppcommon.ops import rows
from ppcommon.ops.constants import constant
from ppcommon.ops.cpu.precision import rough_products
from ppcommon.ops.dispatch import stock_ops
from ppcommon.training.objectives import Objective, Pass, Step
from ppcommon.training.teacher import Lesson, Teacher, displacement, divergence, with_terms

_MOST_BOXES = 512  # of a picture's priors, the teacher's surest


class Distilling(Objective):
    """Another objective, and imitation of a teacher in the classes that the two share.

    Batches are drawn for the teacher's input, `drawn`, and shrunk for the model.
    """

    def __init__(
        self, model: Model, classes: Sequence[str], inner: Objective, teacher: Teacher, drawn: Size
    ) -> None:
        super().__init__()
        self.inner, self._outside, self._drawn = inner, (model, teacher), drawn
        shared = [name for name in classes if name in teacher.classes]
        self._ids = [
            paddle.to_tensor([names.index(name) for name in shared])
            for names in (list(classes), teacher.classes)
        ]

    def passes(self, batch: Batch, step: Step) -> Iterator[Pass]:
        (model, teacher), (ours, theirs) = self._outside, self._ids
        with rough_products():
            lesson = teacher.lesson(step.on_device(batch)[0], teacher.model.strides)
        lesson = lesson._replace(scores=lesson.scores.index_select(theirs, 2))
        smaller = shrunk(batch, self._drawn, model.config.size)
        return with_terms(
            self.inner, smaller, step, lambda found: imitation(model, found, lesson, ours)
        )


def imitation(
    model: Model, found: Outputs, lesson: Lesson, classes: Tensor | None = None
) -> dict[str, Tensor]:
    """The lesson may have another input and other levels. Its scores are of these `classes`."""
    with stock_ops():  # a fused decoding has no gradient
        boxes, scores = model.decode(found)
    scores = scores if classes is None else scores.index_select(classes, 2)
    wanted_boxes, wanted = _at_our_priors(lesson, grids_of(found), scores.shape[1])
    sure = wanted.max(axis=2)
    # Where the two nearly agree, as on most of the background, there is little to learn.
    gaps = (scores.detach() - wanted).abs()
    weights, surest = sure.square().topk(min(_MOST_BOXES, sure.shape[1]), axis=1)
    off = displacement(rows.take(boxes, surest), rows.take(wanted_boxes, surest))
    return {
        "taught_class": (gaps * divergence(scores, wanted)).sum() / sure.sum().clip(min=1),
        "taught_box": (weights * off).sum() / weights.sum().clip(min=1),
    }


def _at_our_priors(lesson: Lesson, grids: tuple[Grid, ...], priors: int) -> tuple[Tensor, Tensor]:
    """Each prior's box and scores are those of the surest of the teacher's at its place."""
    theirs = grids_of(lesson.levels)
    if theirs == grids:
        return lesson.boxes, lesson.scores
    options = constant(counterparts(grids, theirs, priors), lesson.scores).astype("int64")
    sureness = lesson.scores.max(axis=2).index_select(options.flatten(), 1)
    best = sureness.reshape([-1, *options.shape]).argmax(axis=2)
    chosen = options.flatten().index_select(
        (best + paddle.arange(priors) * options.shape[1]).flatten()
    )
    boxes, scores = (rows.take(each, chosen.reshape(best.shape)) for each in lesson[1:])
    return boxes * constant(np.tile(_scale(grids, theirs)[::-1], 2), boxes), scores


@lru_cache(maxsize=32)
def counterparts(ours: tuple[Grid, ...], theirs: tuple[Grid, ...], priors: int) -> Array:
    """[priors, options]: their priors at the place of each of ours, on the levels that it stands
    for. Those are the one nearest to its own, and any that is nearer to it than to another."""
    anchors = priors // sum(height * width for height, width, _ in ours)
    scale = _scale(ours, theirs)
    gaps = np.abs(
        np.subtract.outer(*(np.log([grid[2] for grid in each]) for each in (ours, theirs)))
        - math.log(scale.prod()) / 2
    )
    starts = np.cumsum([0] + [height * width for height, width, _ in theirs])
    levels = []
    for index, (height, width, stride) in enumerate(ours):
        centres = (np.mgrid[:height, :width].reshape(2, -1).T + 0.5) * stride / scale
        options = []
        for level in sorted({gaps[index].argmin(), *np.flatnonzero(gaps.argmin(axis=0) == index)}):
            *shape, step = theirs[level]
            cells = np.ravel_multi_index((centres // step).astype(int).T, shape, mode="clip")
            options.append(np.add.outer((starts[level] + cells) * anchors, range(anchors)).ravel())
        levels.append(options)
    most = max(map(len, levels))
    return np.concatenate([np.stack((each * most)[:most], axis=1) for each in levels])


def _scale(ours: tuple[Grid, ...], theirs: tuple[Grid, ...]) -> Array:
    """Our input's height and width over theirs. A finest level covers its input exactly."""
    sizes = (min(grids, key=lambda grid: grid[2]) for grids in (ours, theirs))
    return np.divide(*(np.multiply(grid[:2], grid[2]) for grid in sizes))
