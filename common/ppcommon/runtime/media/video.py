"""Frames from video files and cameras, and into video files."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2

from ppcommon.arrays import Array, Size
from ppcommon.errors import CannotWrite, UserError
from ppcommon.files import atomic
from ppcommon.progress import log
from ppcommon.text import printable

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})

# A whole file's stated length is a little off when its sound is longer, or its start was trimmed.
_SPARE_FRAMES, _SPARE_SHARE = 2, 0.1
_FASTEST = 10_000  # frames a second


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


def plausible_rate(rate: float) -> float:
    """Streams state none, or their clock's 90,000."""
    return rate if 0 < rate <= _FASTEST else 25.0


def check_length(name: str, stated: float, count: int, reached: float) -> None:
    """Where the rate varies, fewer frames than stated still reach the stated time, in frames."""
    missing = stated - max(count, reached + 1)
    if missing > _SPARE_FRAMES:
        ending = f"{name}: the video ends early, after {count} of its {stated:.0f} frames."
        if missing > _SPARE_SHARE * stated:
            raise UserError(ending)
        log.warning("%s", ending)


class Frame(NamedTuple):
    picture: Array
    number: int | None = None  # None for a lone picture
    rate: float | None = None
    time: float | None = None  # when a live one arrived


def video_frames(source: str, name: str) -> Generator[Frame, None, None]:
    """Of a video file, or of a camera given by its number. Messages call it `name`."""
    if camera := is_camera(source):
        capture = cv2.VideoCapture(int(source))
    elif Path(source).is_file():
        with _for_opencv(Path(source)) as path:
            capture = cv2.VideoCapture(path)
    else:
        raise UserError(f"{name}: no such file.")
    if not capture.isOpened():
        raise UserError(
            f"{name}: {'camera cannot be opened' if camera else 'not a readable video'}."
        )
    stated, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    count, seconds = 0, 0.0
    try:
        while (read := capture.read())[0]:
            seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(read[1], count, plausible_rate(rate), time.time() if camera else None)
            count += 1
    finally:
        capture.release()
    if not count:
        raise UserError(f"{name}: no frame could be read.")
    if camera:
        raise UserError(f"{name}: the camera stopped after {count} frames.")
    check_length(name, stated, count, seconds * (rate or 25))


@contextmanager
def video_file(path: Path, rate: float, size: Size) -> Iterator[Callable[[Array], None]]:
    """Gives a call that adds a frame. The file appears only if it holds them all."""
    fault = CannotWrite(f"{path}: the video could not be written. Is the disk full?")
    count = 0

    def add(frame: Array) -> None:
        nonlocal count
        count += 1
        if frame.shape[:2] != size:  # a stream may come back at another size
            frame = cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA)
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
        if stated < count - 1 or stated < 1:  # an error may have come within the last frame
            raise fault
