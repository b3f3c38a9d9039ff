"""Which frames of a video are worth a label."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from ppcommon.arrays import Array

_GRID = 96  # cells along each side
_REACH = 4  # cells by which anything may move, and still be where it was
_MARGIN = 20  # grey levels that noise, compression and flicker may add
_LEAST_CELLS = 4  # that must change: an object a fiftieth of the picture's side
_REMEMBERED = 64  # kept frames; a bound, so that time follows the video's length


class _Sketch(NamedTuple):
    cells: Array
    low: Array  # the range of the colours around each cell
    high: Array

    @classmethod
    def of(cls, picture: Array) -> "_Sketch":
        cells = cv2.resize(picture, (_GRID, _GRID), interpolation=cv2.INTER_AREA).astype(np.int16)
        around = np.ones((2 * _REACH + 1,) * 2, np.uint8)
        return cls(cells, cv2.erode(cells, around) - _MARGIN, cv2.dilate(cells, around) + _MARGIN)

    def explains(self, other: "_Sketch") -> bool:
        """Whether it has each of the other's colours at about the same place."""
        strange = (other.cells < self.low) | (other.cells > self.high)
        inner = strange[_REACH:-_REACH, _REACH:-_REACH]  # any shake brings new things to the rim
        return int(inner.any(axis=2).sum()) < _LEAST_CELLS


class Thinning:
    """Goes by pixels and not by detections, so it keeps what the model misses.

    With `every`, it keeps a frame in that many instead, whatever they show.
    """

    def __init__(self, every: int | None = None) -> None:
        self.every, self._due = every, 0
        self._kept: deque[_Sketch] = deque(maxlen=_REMEMBERED)
        self.seen = 0

    def keeps(self, picture: Array, number: int) -> bool:
        """Frame 0 begins another video, and is always kept."""
        self.seen += 1
        if number == 0:
            self._due = 0
            self._kept.clear()
        if self.every:
            if number < self._due:
                return False
            self._due = number + self.every
            return True
        new = _Sketch.of(picture)
        if any(old.explains(new) and new.explains(old) for old in self._kept):
            return False
        self._kept.appendleft(new)
        return True
