"""The result for one picture."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ppcommon.arrays import Array, Size
from ppcommon.runtime.media.drawing import draw_boxes
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.text import printable


@dataclass(frozen=True, eq=False)
class Detections:
    """Objects found in a picture, best first."""

    boxes: Array  # [n, 4]: x1, y1, x2, y2 in the upright picture's own pixels
    scores: Array  # [n]
    class_ids: Array  # [n], into `classes`
    classes: tuple[str, ...] = field(repr=False)
    size: Size  # the picture's height and width
    source: str = ""
    picture: Array | None = field(default=None, repr=False)  # BGR; None if `source` is its file
    frame: int | None = None  # its number, if `source` is a video
    frame_rate: float | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> "Detections":
        """The detections that a mask, slice or index array selects."""
        rows = np.atleast_1d(np.arange(len(self))[which])
        return replace(
            self, boxes=self.boxes[rows], scores=self.scores[rows], class_ids=self.class_ids[rows]
        )

    @property
    def labels(self) -> Array:
        return np.array([self.classes[index] for index in self.class_ids], dtype=str)

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.labels.tolist(), strict=True)
        found = [
            {"box": [round(side, 2) for side in box], "score": round(score, 5), "label": label}
            for box, score, label in rows
        ]
        frame = {} if self.frame is None else {"frame": self.frame}
        return {"source": printable(self.source), **frame, "detections": found}

    def drawn(self) -> Array:
        """A BGR copy of the picture with the boxes on it."""
        picture = (
            read_picture(Path(self.source))[0] if self.picture is None else self.picture.copy()
        )
        captions = [
            f"{name} {score:.2f}" for name, score in zip(self.labels, self.scores, strict=True)
        ]
        return draw_boxes(picture, self.boxes, self.class_ids, captions)

    def draw(self) -> Image.Image:
        """The picture with the boxes on it, to `.show()` or `.save()`."""
        return Image.fromarray(cv2.cvtColor(self.drawn(), cv2.COLOR_BGR2RGB))
