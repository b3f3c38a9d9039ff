"""What `predict` writes. Each writer takes results one at a time, so memory stays flat."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote

from ppcommon.arrays import Array
from ppcommon.files import PathLike, atomic, may_write
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.pictures import write_picture
from ppcommon.runtime.media.sources import report_files
from ppcommon.runtime.media.video import is_camera, video_file
from ppcommon.systems import common_folder
from ppcommon.threads import in_background
from ppcommon.urls import is_url, shown

Writer = Callable[[Detections], None]

_MOST_DRAWN_AT_ONCE = 4  # each holds a whole picture
_LONGEST_URL_NAME = 60


def _is_file(source: str) -> bool:
    return not is_camera(source) and not is_url(source)


def _name_for(url: str) -> Path:
    """The end of its host and path, as one file's name."""
    words = re.findall(r"\w+", unquote(shown(url).partition("://")[2]))
    return Path(f"{'-'.join(words)[-_LONGEST_URL_NAME:].lstrip('-') or 'stream'}.jpg")


class OutputFolder:
    """Names outputs after their sources, and never as an input, each other or a user's own file."""

    def __init__(
        self, path: Path, sources: Sequence[str], reserved: PathLike | None = None
    ) -> None:
        self.path, self.sources, self.reserved = path, sources, reserved
        self.passed: list[str] = []  # files that `claim` left alone
        files = [Path(source).absolute() for source in sources if _is_file(source)]
        self._root = Path(common_folder([os.path.normpath(file.parent) for file in files] or ["."]))
        self._taken = {str(file.resolve()).casefold() for file in [*files, Path(reserved or path)]}

    def relative(self, source: str) -> Path:
        if is_camera(source):
            return Path(f"camera-{source}")
        if is_url(source):
            return _name_for(source)
        path = Path(os.path.normpath(Path(source).absolute()))
        on_its_drive = path.anchor.lower() == self._root.anchor.lower()
        return path.relative_to(self._root if on_its_drive else path.anchor)

    def video_name(self, source: str, dated: bool) -> Path:
        """Each visit to a live source is another video, which could not be made again."""
        name = self.relative(source).with_suffix(".mp4")
        return name.with_stem(name.stem + time.strftime("-%Y%m%d-%H%M%S")) if dated else name

    def claim(self, name: Path) -> Path:
        """The first free of `name`, `name-2`… Our unchanged files are free, so copies never pile up."""
        path, number = self.path / name, 1
        while (key := str(path.resolve()).casefold()) in self._taken or not may_write(path):
            if key not in self._taken:
                self.passed.append(str(path))
            number += 1
            path = self.path / name.with_stem(f"{name.stem}-{number}")
        self._taken.add(key)
        return path


@contextmanager
def json_writer(path: Path) -> Iterator[Writer]:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write("[")

        def write(found: Detections) -> None:
            file.write((",\n" if file.tell() > 1 else "\n") + json.dumps(found.to_dict()))

        yield write
        file.write("\n]\n")


@contextmanager
def drawing_writer(folder: OutputFolder, threads: int) -> Iterator[Writer]:
    add_frame: Callable[[Array], None] | None = None

    def write(found: Detections) -> None:
        nonlocal add_frame
        name = folder.relative(found.source)
        if found.frame is None:
            known = name.suffix.lower() in (".jpg", ".jpeg", ".png")
            target = folder.claim(name if known else name.with_name(f"{name.name}.jpg"))
            start(lambda: write_picture(target, found.drawn()))
            return
        if found.frame == 0:
            video.close()
            # A live stream may state the length of its first piece, and so begin like a recording.
            path = folder.claim(folder.video_name(found.source, dated=not _is_file(found.source)))
            add_frame = video.enter_context(video_file(path, found.frame_rate or 25, found.size))
        assert add_frame is not None
        add_frame(found.drawn())

    with ExitStack() as video, in_background(min(threads, _MOST_DRAWN_AT_ONCE)) as start:
        yield write
    report_files("Kept", folder.passed, "not as we wrote them, so the new drawings are numbered")
