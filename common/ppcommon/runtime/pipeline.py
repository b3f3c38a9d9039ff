"""The one preprocessing and the one postprocessing, around any network."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.files import PathLike
from ppcommon.ops.nms import suppress
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.geometry import View

_LIKELY = 0.2  # caps that nobody chose never cut a detection that scores above this


class Network(Protocol):
    def __call__(self, pixels: Array, floor: float = 0.0, /) -> tuple[Array, Array]:
        """RGB uint8 [N, H, W, 3] → boxes [N, P, 4] in input pixels, and scores [N, P, K].

        It may leave out the priors that score under `floor`.
        """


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

    def read(self, path: PathLike) -> tuple[Array, Size]:
        """A picture's file as the network's input, and the picture's size."""
        picture, size = self.card.geometry.read(path)
        return self.preprocess(picture, self.card.geometry.view(size)), size

    def preprocess(self, picture: Array, view: View | None = None) -> Array:
        """A BGR picture, or a view of it, as the network's RGB input."""
        pixels = (view or self.card.geometry.view(picture.shape[:2])).pixels(picture)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)

    def postprocess(self, boxes: Array, scores: Array, size: Size, wanted: Selection) -> Detections:
        """One picture's outputs → detections in a picture of `size`."""
        return self._detections(boxes, scores, self.card.geometry.view(size), wanted)

    def detect(self, pixels: Array, view: View, wanted: Selection) -> Detections:
        """Detections for one preprocessed picture."""
        boxes, scores = self.network(pixels[None], wanted.threshold)
        return self._detections(boxes[0], scores[0], view, wanted)

    def _detections(self, boxes: Array, scores: Array, view: View, wanted: Selection) -> Detections:
        card, boxes = self.card, view.to_picture(boxes)
        low, high = (np.array(side * 2, np.float32) for side in (view.window[:2], view.window[2:]))
        boxes = np.minimum(np.maximum(boxes, low, out=boxes), high - card.nms.inset, out=boxes)
        if wanted.class_ids is not None:
            scores = scores * np.isin(np.arange(scores.shape[1]), wanted.class_ids)
        nms = replace(card.nms, score=wanted.threshold)
        if self.nms_inside:
            nms = replace(nms, method="greedy", iou=nms.iou if wanted.agnostic else 1.0)
        exempt = min(card.threshold, _LIKELY) if card.caps_follow_data else math.inf
        priors, classes, kept = suppress(boxes, scores, nms, wanted.agnostic, exempt)
        boxes = boxes[priors]
        boxes[:, 2:] += card.grow
        return Detections(boxes, kept, classes, card.classes, view.picture)
