"""The names of frames that were saved from a video, by which they are kept in one split.

It is the file's name that tells, since labelling tools flatten folders.
"""

import re
from pathlib import PurePath

# Label Studio puts eight hex digits before an upload's name, and other tools replace the dot.
_FRAME = re.compile(r"(?:(?!(?:19|20)\d{6})[0-9a-f]{8}(?:-|__))?(.+)[._-]frame-(\d{6,12})(?!\d)")


def frame_name(video: str, number: int) -> str:
    return f"{video}.frame-{number:06d}.jpg"


def video_of(picture: str) -> str | None:
    """The name of the video that a picture is a frame of."""
    match = _FRAME.match(PurePath(picture).name)
    return match[1] if match else None


def frame_of(picture: str) -> int | None:
    """A frame's number in its video."""
    match = _FRAME.match(PurePath(picture).name)
    return int(match[2]) if match else None
