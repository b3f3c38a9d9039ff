"""The one preprocessing and the one postprocessing, around any network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.ops.nms import suppress
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections

# RGB uint8 [N, H, W, 3] → boxes [N, P, 4] in input pixels, and scores [N, P, K]
Network = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Selection:
    """Which detections are wanted."""

    threshold: float
    class_ids: tuple[int, ...] | None = None
    agnostic: bool = False  # one label for each object: NMS works across classes


@dataclass(frozen=True)
class Pipeline:
    card: Card
    network: Network
    nms_inside: bool = False  # the network's outputs are already suppressed
    batch: int = 1  # pictures that the network is best given at once

    def preprocess(self, picture: Array) -> Array:
        """Stretch a BGR picture to the input's size, as RGB."""
        resized = cv2.resize(picture, self.card.size[::-1], interpolation=cv2.INTER_CUBIC)
        return cv2.cvtColor(resized, cv2.COLOR_BGR2RGB, dst=resized)

    def postprocess(self, boxes: Array, scores: Array, size: Size, wanted: Selection) -> Detections:
        """One picture's outputs → detections in a picture of `size`."""
        extent = np.array(size[::-1] * 2, np.float32)
        boxes = boxes * (extent / np.array(self.card.size[::-1] * 2, np.float32))
        boxes = np.minimum(np.maximum(boxes, 0, out=boxes), extent - self.card.nms.inset, out=boxes)
        if wanted.class_ids is not None:
            scores = scores * np.isin(np.arange(scores.shape[1]), wanted.class_ids)
        nms = replace(self.card.nms, score=wanted.threshold)
        if self.nms_inside:
            nms = replace(nms, method="greedy", iou=nms.iou if wanted.agnostic else 1.0)
        priors, classes, kept = suppress(boxes, scores, nms, wanted.agnostic)
        boxes = boxes[priors]
        boxes[:, 2:] += self.card.grow
        return Detections(boxes, kept, classes, self.card.classes, size)

    def detect(self, pixels: Array, size: Size, wanted: Selection) -> Detections:
        """Detections for one preprocessed picture."""
        boxes, scores = self.network(pixels[None])
        return self.postprocess(boxes[0], scores[0], size, wanted)
