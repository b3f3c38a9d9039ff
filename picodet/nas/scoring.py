"""A child's AP with the weights that it inherits from the supernet."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

from picodet.nas.space import Child
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.network import Supernet
from picodet.nas.supernet.sandwich import shrunk
from ppcommon.config import Augment
from ppcommon.data.loader import Batch, Loader
from ppcommon.evaluation.coco_metrics import coco_metrics
from ppcommon.evaluation.detecting import detect_all, for_scoring
from ppcommon.layers.network import PaddleNetwork
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.training.job import Job
from ppcommon.weights.checkpoint import Checkpoint

_BATCH, _CALIBRATION_BATCHES = 16, 3
_AS_THEY_ARE = Augment(distort=False, crop=0.0, flip=False, size_range=(0, 0))


class Scorer:
    """Recalibrates on `job`'s training pictures, and scores on its validation pictures."""

    def __init__(self, job: Job, layout: Layout, trained: Checkpoint, threads: int) -> None:
        self.job, self.space, self.threads = job, layout.space, threads
        model = layout.build(self.space.largest)
        model.assign(trained.weights, "The supernet's checkpoint")
        self.supernet = Supernet(model, layout)

    def ap(self, child: Child) -> float:
        self._become(child)
        split = self.job.validation
        card = for_scoring(replace(self.job.card, size=child.size), split)
        pipeline = Pipeline(card, PaddleNetwork(self.supernet.model, self.threads))
        found = detect_all(pipeline, split.samples, self.threads - 1, _BATCH)
        return coco_metrics(split, found, card.nms.max_detections)[0]["AP"] or 0.0

    def extract(self, child: Child) -> Checkpoint:
        self._become(child)
        card = replace(self.job.card, size=child.size)
        return Checkpoint(card, self.space.config(child), self.supernet.weights())

    def _become(self, child: Child) -> None:
        self.supernet.select(child)
        full, fit = self.space.largest.size, self.job.card.fit
        self.supernet.recalibrate(
            shrunk(batch, full, child.size, fit).images for batch in self._batches
        )

    @cached_property
    def _batches(self) -> list[Batch]:
        samples, size = self.job.training.samples, self.space.largest.size
        loader = Loader(samples, _AS_THEY_ARE, size, _BATCH, fit=self.job.card.fit)
        return list(islice(loader.epoch(0), _CALIBRATION_BATCHES))
