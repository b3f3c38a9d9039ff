"""Frames from video files and cameras."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from ppcommon.arrays import Array
from ppcommon.errors import UserError

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})


def is_camera(source: str) -> bool:
    return source.isdecimal() and len(source) < 4 and not Path(source).exists()


def is_video(source: str) -> bool:
    return is_camera(source) or Path(source).suffix.lower() in SUFFIXES


class Video:
    """A video file, or a camera given by its number."""

    def __init__(self, source: str) -> None:
        self.source = source
        if is_camera(source):
            self._capture = cv2.VideoCapture(int(source))
        elif Path(source).is_file():
            # An absolute path cannot be mistaken for a URL.
            self._capture = cv2.VideoCapture(str(Path(source).absolute()))
        else:
            raise UserError(f"{source}: no such file.")
        if not self._capture.isOpened():
            what = "camera cannot be opened" if is_camera(source) else "not a readable video"
            raise UserError(f"{source}: {what}.")
        self.rate: float = self._capture.get(cv2.CAP_PROP_FPS) or 25.0

    def frames(self) -> Iterator[Array]:
        try:
            more, frame = self._capture.read()
            if not more:
                raise UserError(f"{self.source}: no frame could be read.")
            while more:
                yield frame
                more, frame = self._capture.read()
        finally:
            self._capture.release()
