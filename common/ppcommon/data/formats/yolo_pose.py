"""Telling a box with keypoints from a polygon, where no YAML says which the rows hold."""

from collections.abc import Sequence

import cv2
import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError

_MOST = 0.8  # of the rows: a few keypoints are misplaced in any real set
_REACH = 0.75  # of a box's size from its centre: a keypoint may lie a little outside it


def are_keypoints(rows: Sequence[Sequence[float]], where: str) -> bool:
    """`rows` are the numbers after the class, in rows that are longer than a box's."""
    if len(set(map(len, rows))) > 1:  # every object has the same keypoints
        return False
    table = np.array(rows)
    boxes, rest = table[:, :4], table[:, 4:]
    fitting = {
        size: points
        for size in (2, 3)
        if rest.shape[1] % size == 0 and _lie_in(boxes, points := rest.reshape(len(rows), -1, size))
    }
    if not fitting:
        return False
    has_flags = 3 in fitting and np.isin(fitting[3][..., 2], (0, 1, 2)).all()
    if has_flags or table.shape[1] % 2:
        return True
    outlines = table.reshape(len(rows), -1, 2).astype(np.float32)
    if outlines.shape[1] > 3 and np.mean(list(map(cv2.isContourConvex, outlines))) >= _MOST:
        return False  # rotated boxes and the like; a triangle is convex whatever it was meant as
    raise UserError(
        f"{where}: these rows could be boxes with keypoints, or polygons, and no data.yaml says "
        "which. Add one with the classes' `names`; for keypoints, also `kpt_shape`."
    )


def _lie_in(boxes: Array, points: Array) -> bool:
    """Whether the boxes lie in the picture, and the points that are given lie in their boxes."""
    centres, sizes, places = boxes[:, None, :2], boxes[:, None, 2:], points[..., :2]
    in_picture = (abs(centres - 0.5) + sizes / 2 <= 0.55).all(axis=(1, 2))
    placed = (abs(places - centres) <= _REACH * sizes).all(axis=2) | (places <= 0).all(axis=2)
    return bool((in_picture & np.all(placed, axis=1)).mean() >= _MOST)
