"""Which of a starting model's classes a new class looks like."""

import numpy as np

from ppcommon.data.dataset import Sample
from ppcommon.layers.network import PaddleNetwork
from ppcommon.ops.nms import overlaps
from ppcommon.progress import log
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.training.job import Job
from ppcommon.training.teacher import Teacher

_PICTURES = 48
_OBJECTS = 20  # of each picture
_FAINT = 0.15  # a lower score says nothing of likeness


def likenesses(job: Job, threads: int) -> dict[str, str]:
    """For each new class, the one that the starting model scores highest on its objects, if any."""
    start, classes = job.start, job.card.classes
    if start is None or start.backbone_only or not start.card.classes:
        return {}
    if set(classes) <= set(start.card.classes):
        return {}
    model = Teacher.of(start, job.build).model
    pipeline = Pipeline(job.card, PaddleNetwork(model, threads))
    totals, counts = np.zeros((len(classes), len(start.card.classes))), np.zeros(len(classes))
    for sample in _some(job.training.samples):
        boxes, scores = (each[0] for each in pipeline.network(pipeline.read(sample.path)[0][None]))
        objects = sample.objects[~sample.objects["crowd"]][:_OBJECTS]
        truth = job.card.geometry.view(sample.size).to_input(objects["box"])
        for class_id, near in zip(objects["class_id"], overlaps(truth, boxes) > 0.5, strict=True):
            totals[class_id] += scores[near].max(axis=0, initial=0)
            counts[class_id] += 1
    means = totals / counts.clip(min=1)[:, None]
    alike = {
        name: start.card.classes[row.argmax()]
        for name, row in zip(classes, means, strict=True)
        if name not in start.card.classes and row.max() >= _FAINT
    }
    if alike:
        log.info("New classes start from: %s.", ", ".join(f"{k} as {v}" for k, v in alike.items()))
    return alike


def _some(samples: list[Sample]) -> list[Sample]:
    labelled = [sample for sample in samples if len(sample.objects)]
    return [labelled[i] for i in np.random.default_rng(0).permutation(len(labelled))[:_PICTURES]]
