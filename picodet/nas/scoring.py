"""A model's AP on the pictures that are set aside for choosing."""

from dataclasses import replace

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.data.dataset import Split
from ppcommon.evaluation.coco_metrics import coco_metrics
from ppcommon.evaluation.detecting import for_scoring
from ppcommon.layers.model import Model
from ppcommon.layers.network import PaddleNetwork
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Network, Pipeline, Selection
from ppcommon.threads import map_ahead

LOOKS, _MOST_VIEWS = 160, 5
_SHIFT = 0.025  # the most, as a share of the input's side
_BATCH = 8


class Scorer:
    """With few pictures, AP hangs on where each object happens to lie in its cell. So each is
    looked at several times, shifted a little, and every model is given the same looks."""

    def __init__(self, card: Card, split: Split, threads: int, looks: int = LOOKS) -> None:
        self.card, self.threads, self._pictures = for_scoring(card, split), threads, split.samples
        views = min(-(-looks // len(split.samples)), _MOST_VIEWS)
        self.split = replace(split, samples=split.samples * views)
        self._shifts = np.random.default_rng(0).uniform(
            -_SHIFT, _SHIFT, (len(self.split.samples), 2)
        )
        self._shifts[: len(split.samples)] = 0
        self._latest: tuple[Size, list[Array]] = (0, 0), []

    def ap(self, model: Model, size: Size) -> float:
        model.eval()
        return self.ap_of(PaddleNetwork(model, self.threads), size)

    def ap_of(self, network: Network, size: Size) -> float:
        pipeline = Pipeline(replace(self.card, size=size), network)
        inputs, wanted, found = self._read(pipeline), Selection(self.card.nms.score), []
        shifts = np.rint(self._shifts * size[::-1]).astype(np.float32)
        for start in range(0, len(shifts), _BATCH):
            numbers = range(start, min(start + _BATCH, len(shifts)))
            pixels = np.stack([_shifted(inputs[n % len(inputs)], shifts[n]) for n in numbers])
            for n, boxes, scores in zip(numbers, *network(pixels), strict=True):
                back = boxes - np.tile(shifts[n], 2)
                kept = pipeline.postprocess(back, scores, self.split.samples[n].size, wanted)
                found.append(np.column_stack([kept.boxes, kept.scores, kept.class_ids]))
        return coco_metrics(self.split, found, self.card.nms.max_detections)[0]["AP"] or 0.0

    def _read(self, pipeline: Pipeline) -> list[Array]:
        """Those of the latest size are kept, since decoding takes as long as a small network."""
        if self._latest[0] != pipeline.card.size:
            paths = [sample.path for sample in self._pictures]
            read = map_ahead(pipeline.read, paths, self.threads - 1, self.threads)
            self._latest = pipeline.card.size, [pixels for pixels, _ in read]
        return self._latest[1]


def _shifted(pixels: Array, by: Array) -> Array:
    matrix = np.column_stack([np.eye(2), by])
    return cv2.warpAffine(
        pixels,
        matrix,
        pixels.shape[1::-1],
        flags=cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
