"""Frames from video files and cameras, and into video files."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from ppcommon.arrays import Array, Size
from ppcommon.errors import CannotWrite, UserError
from ppcommon.files import atomic
from ppcommon.progress import log
from ppcommon.text import printable

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})

# A whole file's stated length is a little off when its sound is longer, or its start was trimmed.
_SPARE_FRAMES, _SPARE_SHARE = 2, 0.1


def is_camera(source: str) -> bool:
    return source.isdecimal() and len(source) < 4 and not Path(source).exists()


def is_video(source: str) -> bool:
    return is_camera(source) or Path(source).suffix.lower() in SUFFIXES


@contextmanager
def _for_opencv(path: Path) -> Iterator[str]:
    """A name to open it by: absolute, so as not to be taken for a URL, and UTF-8, or OpenCV crashes."""
    name = str(path.absolute())
    if printable(name) == name:
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"video{path.suffix}")
        link.symlink_to(name)
        yield str(link)


class Video:
    """A video file, or a camera given by its number."""

    def __init__(self, source: str) -> None:
        self.source = source
        if is_camera(source):
            self._capture = cv2.VideoCapture(int(source))
        elif Path(source).is_file():
            with _for_opencv(Path(source)) as name:
                self._capture = cv2.VideoCapture(name)
        else:
            raise UserError(f"{source}: no such file.")
        if not self._capture.isOpened():
            what = "camera cannot be opened" if is_camera(source) else "not a readable video"
            raise UserError(f"{source}: {what}.")
        self.rate: float = self._capture.get(cv2.CAP_PROP_FPS) or 25.0

    def frames(self) -> Iterator[Array]:
        stated, count, seconds = self._capture.get(cv2.CAP_PROP_FRAME_COUNT), 0, 0.0
        try:
            while (read := self._capture.read())[0]:
                count, seconds = count + 1, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield read[1]
        finally:
            self._capture.release()
        if not count:
            raise UserError(f"{self.source}: no frame could be read.")
        if is_camera(self.source):
            raise UserError(f"{self.source}: the camera stopped after {count} frames.")
        # Where the rate varies, fewer frames than stated still reach the stated time.
        missing = stated - max(count, seconds * self.rate + 1)
        if missing > _SPARE_FRAMES:
            ending = (
                f"{self.source}: the video ends early, after {count} of its {stated:.0f} frames."
            )
            if missing > _SPARE_SHARE * stated:
                raise UserError(ending)
            log.warning("%s", ending)


@contextmanager
def video_file(path: Path, rate: float, size: Size) -> Iterator[Callable[[Array], None]]:
    """Gives a call that adds a frame. The file appears only if it holds them all."""
    fault = CannotWrite(f"{path}: the video could not be written. Is the disk full?")
    count = 0

    def add(frame: Array) -> None:
        nonlocal count
        count += 1
        if writer.write(frame) is False:  # OpenCV 4 gives None
            raise fault

    with atomic(path, ".mp4") as scratch, _for_opencv(scratch) as name:
        writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"mp4v"), rate, size[::-1])
        try:
            if not writer.isOpened():
                raise fault
            yield add
        finally:
            writer.release()
        # OpenCV reports no failure to finish the file. The index of frames is its last part.
        written = cv2.VideoCapture(name)
        stated = written.get(cv2.CAP_PROP_FRAME_COUNT)
        written.release()
        if stated < count - 1 or stated < 1:  # Ctrl-C may have come within the last frame
            raise fault
