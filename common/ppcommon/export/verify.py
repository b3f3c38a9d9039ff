"""Comparing an export with the model it came from."""

from dataclasses import dataclass

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.ops.nms import suppress
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Network, Pipeline
from ppcommon.runtime.self_test import SelfTest, make_self_test, pattern

# Score and box (in pixels of a 320 input) by precision. For int8 these only catch a broken
# runtime, since one rounding tips the next; its AP is what holds it to the checkpoint.
_TOLERANCES = {"fp32": (2e-3, 0.25), "fp16": (4e-2, 6.0), "int8": (0.12, 48.0)}
_SHAKES = 16
_NEAR_CUT = 1.5  # a detection this close to the score threshold may fall on either side of it


@dataclass(frozen=True)
class Reference:
    """A model's outputs for the self-test's pattern, for a noisy picture and for a black one."""

    inputs: Array
    outputs: tuple[Array, Array]
    self_tests: list[SelfTest]
    options: ExportOptions

    @classmethod
    def of(cls, source: Pipeline, options: ExportOptions) -> "Reference":
        card = source.card
        first, noise = (
            pattern(card.size),
            np.random.default_rng(0).integers(0, 64, (*card.size, 3), np.uint8),
        )
        inputs = np.stack([first, noise + first[::-1] // 2, np.zeros_like(first)])
        outputs = source.network(inputs)
        if not all(np.isfinite(array).all() for array in outputs):
            raise UserError("The checkpoint's own outputs are not finite, so nothing was exported.")
        score, box = _TOLERANCES[options.precision]
        pictures = list(zip(*outputs, strict=True))
        if options.nms:
            pictures = [_sure_detections(boxes, scores, card, score) for boxes, scores in pictures]
        limits = score, box * max(1, max(card.size) / 320)
        return cls(
            inputs, outputs, [make_self_test(*picture, limits) for picture in pictures], options
        )

    def fault(self, network: Network) -> str | None:
        """What differs in the export's outputs, if anything."""
        boxes, scores = network(self.inputs)
        # These inputs may give NMS no sure detection, and then this is the only check.
        best, ours = scores.max(initial=0), self.outputs[1].max()
        if self.options.nms and not best <= ours + self.self_tests[0].score_tolerance:
            return f"it gives a score of {best:.3f}, where the best should be {ours:.3f}"
        if self.options.nms or self.options.precision == "int8":
            found = zip(self.self_tests, boxes, scores, strict=True)
            return next(
                filter(None, (test.fault(b, s, self.options.nms) for test, b, s in found)), None
            )
        our_boxes, our_scores = self.outputs
        if (boxes.shape, scores.shape) != (our_boxes.shape, our_scores.shape):
            return f"its outputs have shapes {boxes.shape} and {scores.shape}"
        # A box far larger than the input, from an exponential, is as exact as its size allows.
        sizes = np.maximum(
            1, (our_boxes[..., 2:] - our_boxes[..., :2]).max(axis=-1, keepdims=True) / 320
        )
        box, score = (np.abs(our_boxes - boxes) / sizes).max(), np.abs(our_scores - scores).max()
        if score <= self.self_tests[0].score_tolerance and box <= self.self_tests[0].box_tolerance:
            return None
        return f"scores differ by up to {score:.2g} and boxes by {box:.2g} pixels"


def _sure_detections(boxes: Array, scores: Array, card: Card, margin: float) -> tuple[Array, Array]:
    """What NMS inside the graph must give for one picture, each detection as a prior of its own."""
    boxes = boxes.clip(0, card.size[::-1] * 2)
    priors, classes, kept = suppress(boxes, scores, card.nms)
    cut = kept[-1] if len(kept) == card.nms.max_detections else _NEAR_CUT * card.nms.score
    steady = kept > cut + margin
    # Between near equals, rounding decides which suppresses which. Those prove nothing.
    random = np.random.default_rng(0)
    for _ in range(_SHAKES):
        shaken = scores + random.uniform(-1, 1, scores.shape) * margin / 100
        other_priors, other_classes, other_kept = suppress(boxes, shaken, card.nms)
        others = np.zeros_like(scores)
        others[other_priors, other_classes] = other_kept
        steady &= np.abs(others[priors, classes] - kept) < margin / 2
    sure = np.flatnonzero(steady)
    table = np.zeros((len(sure), scores.shape[1]), np.float32)
    table[np.arange(len(sure)), classes[sure]] = kept[sure]
    return boxes[priors[sure]], table
