"""A fixed input with its expected output, which any runtime in any language can repeat."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ppcommon.arrays import Array, Size

PATTERN = "pixel(y, x, c) = ((x // 37) * 89 + (y // 29) * 151 + c * (x // 61 + y // 43) * 67 + (x * y) % 23) % 256"
_PROBES = 32


@dataclass(frozen=True)
class SelfTest:
    # Rows of prior, class, score, x1, y1, x2, y2. With NMS inside, the prior is the output's row.
    expected: list[tuple[int, int, float, float, float, float, float]]
    score_tolerance: float
    box_tolerance: float  # pixels
    input: str = PATTERN

    def fault(self, boxes: Array, scores: Array, any_order: bool) -> str | None:
        """What is wrong with one picture's outputs for the test input, if anything."""
        for prior, label, score, *box in self.expected:
            rows = slice(None) if any_order else slice(prior, prior + 1)
            score_errors = np.abs(scores[rows, label] - score)
            box_errors = np.abs(boxes[rows] - box).max(axis=1)
            if not (
                (score_errors <= self.score_tolerance) & (box_errors <= self.box_tolerance)
            ).any():
                return f"a box at {np.round(box, 1).tolist()} with score {score:.4f} is missing"
        return None


def pattern(size: Size) -> Array:
    """The test input: RGB uint8 [H, W, 3]."""
    y, x, c = np.ogrid[: size[0], : size[1], :3]
    return (
        (x // 37 * 89 + y // 29 * 151 + c * (x // 61 + y // 43) * 67 + x * y % 23) % 256
    ).astype(np.uint8)


def make_self_test(boxes: Array, scores: Array, tolerances: tuple[float, float]) -> SelfTest:
    """From one picture's outputs: the best prior of each stretch of them, so every level is probed."""
    best = scores.max(axis=1)
    stretches = np.array_split(np.arange(len(best)), min(_PROBES, len(best))) if len(best) else []
    priors = [int(stretch[best[stretch].argmax()]) for stretch in stretches]
    rows: list[Any] = [
        (p, int(scores[p].argmax()), float(best[p]), *boxes[p].tolist()) for p in priors
    ]
    return SelfTest(rows, *tolerances)
