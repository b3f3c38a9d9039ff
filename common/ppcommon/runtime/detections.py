"""The result for one picture."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ppcommon.arrays import Array, Size
from ppcommon.errors import UserError
from ppcommon.runtime.media.drawing import draw_boxes, fit
from ppcommon.runtime.media.pictures import read_picture
from ppcommon.text import printable

_KINDS_SHOWN, _SIDE_SHOWN = 6, 640


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """Objects found in a picture, best first."""

    boxes: Array  # [n, 4]: x1, y1, x2, y2 in the upright picture's own pixels
    scores: Array  # [n]
    class_ids: Array  # [n], into `classes`
    classes: tuple[str, ...]
    size: Size  # the picture's height and width
    source: str = ""
    picture: Array | None = None  # BGR; None if `source` is its file
    frame: int | None = None  # its number, if `source` is a video
    frame_rate: float | None = None
    time: float | None = None  # when a live frame arrived, as `time.time()` gives it

    def __repr__(self) -> str:
        return f"Detections({self.summary(_KINDS_SHOWN)})"

    def _repr_jpeg_(self) -> bytes | None:
        """A notebook shows the drawn picture, small."""
        try:
            picture = self.picture if self.picture is not None else self._read()
        except UserError:
            return None
        side = min(_SIDE_SHOWN, max(self.size))
        small = replace(self, boxes=self.boxes * side / max(self.size), picture=fit(picture, side))
        return cv2.imencode(".jpg", small.drawn(), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    def summary(self, most: int | None = None) -> str:
        """One line: the source, and how many there are of the `most` commonest classes."""
        counts = Counter(self.labels.tolist()).most_common()
        parts = [f"{count} {name}" for name, count in counts[:most]]
        if others := sum(count for _, count in counts[len(parts) :]):
            parts.append(f"{others} more")
        frame = "" if self.frame is None else f" frame {self.frame}"
        place = f"{printable(self.source)}{frame}: " if self.source else ""
        return place + (", ".join(parts) or "nothing")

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
        arrival = {} if self.time is None else {"time": round(self.time, 3)}
        return {"source": printable(self.source), **frame, **arrival, "detections": found}

    def drawn(self) -> Array:
        """A BGR copy of the picture with the boxes on it."""
        picture = self._read() if self.picture is None else self.picture.copy()
        captions = [
            f"{name} {score:.2f}" for name, score in zip(self.labels, self.scores, strict=True)
        ]
        return draw_boxes(picture, self.boxes, self.class_ids, captions)

    def _read(self) -> Array:
        return read_picture(Path(self.source))[0]

    def draw(self) -> Image.Image:
        """The picture with the boxes on it, to `.show()` or `.save()`."""
        return Image.fromarray(cv2.cvtColor(self.drawn(), cv2.COLOR_BGR2RGB))
