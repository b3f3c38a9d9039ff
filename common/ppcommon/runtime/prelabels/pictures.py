"""The folder of pictures beside the labels."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import cv2

from ppcommon.arrays import Array
from ppcommon.files import atomic
from ppcommon.ledger import digest_of_bytes, recorded
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.frame_names import frame_name
from ppcommon.runtime.media.pictures import SUFFIXES, read_picture
from ppcommon.runtime.prelabels import CLASSES, IMAGES, LABELS
from ppcommon.runtime.writers import OutputFolder
from ppcommon.text import printable
from ppcommon.urls import is_url

# Every labelling tool opens these. Other pictures are saved as PNG.
_COPIED_AS = {".jpg": ".jpg", ".jpeg": ".jpeg", ".jfif": ".jpg", ".png": ".png"}
_LONGEST_STEM = 200  # bytes, which leaves room for a digest and a frame's number


class Pictures:
    """It is flat, as labelImg and Label Studio need, and no picture in it is ever replaced.

    A picture keeps its file's name unless another has or had that, so a later run finds it again by its
    content, and a label never passes to a namesake. Names are from `path`.
    """

    def __init__(self, folder: OutputFolder) -> None:
        self.path, self._folder, self._video = folder.path / IMAGES, folder, ""
        files = sorted(self.path.rglob("*"))
        names = [file.relative_to(self.path) for file in files if file.suffix.lower() in SUFFIXES]
        self._holders = {_key(name): name for name in [*names, Path(CLASSES)]}

    def in_place(self, source: str) -> Path | None:
        """The name of a picture that is already here."""
        if is_url(source):
            return None
        file = Path(source)
        for each, home in (
            (Path(os.path.abspath(file)), Path(os.path.abspath(self.path))),  # noqa: PTH100
            (file.parent.resolve() / file.name, self.path.resolve()),
        ):
            if each.is_relative_to(home):
                return each.relative_to(home)
        return None

    def name_of(self, source: str) -> Path:
        """The name that a picture's file has here, or would get."""
        return self.in_place(source) or self._name(*self._copy_of(source, None))

    def add(self, found: Detections) -> Path:
        if found.frame is None and (name := self.in_place(found.source)):
            return name
        wish, content = (
            self._copy_of(found.source, found.picture)
            if found.frame is None
            else self._frame(found)
        )
        name = self._name(wish, content)
        if _key(name) not in self._holders:
            with atomic(self.path / name) as scratch:
                scratch.write_bytes(content)
            self._holders[_key(name)] = name
        return name

    def _copy_of(self, source: str, picture: Array | None) -> tuple[Path, bytes]:
        name = self._folder.relative(source)
        # Labels that already lie in a tree of folders keep their pictures in the same.
        in_tree = (self._folder.path / LABELS / name).with_suffix(".txt").is_file()
        stem = (name.parent if in_tree else Path()) / _plain(name.stem)
        if not is_url(source) and (suffix := _COPIED_AS.get(name.suffix.lower())):
            return Path(f"{stem}{suffix}"), Path(source).read_bytes()
        pixels = read_picture(source)[0] if picture is None else picture
        return Path(f"{stem}.png"), cv2.imencode(".png", pixels)[1].tobytes()

    def _frame(self, found: Detections) -> tuple[Path, bytes]:
        assert found.frame is not None
        content = cv2.imencode(".jpg", found.picture)[1].tobytes()
        if found.frame == 0:
            video = _plain(self._folder.video_name(found.source, dated=found.time is not None).stem)
            self._video = self._free(video, content, lambda stem: Path(frame_name(stem, 0)))
        return Path(frame_name(self._video, found.frame)), content

    def _name(self, wish: Path, content: bytes) -> Path:
        name = wish.with_stem(self._free(wish.stem, content, wish.with_stem))
        return self._holders.get(_key(name), name)

    def _free(self, stem: str, content: bytes, named: Callable[[str], Path]) -> str:
        """The first stem whose name is unused, or holds this very picture."""

        def fits(stem: str) -> bool:
            if holder := self._holders.get(_key(named(stem))):
                return _holds(self.path / holder, content)
            return not _was_anothers(self.path / named(stem), content)

        return next(filter(fits, _stems(stem, content)))


def _stems(stem: str, content: bytes) -> Iterator[str]:
    yield stem
    stem += f"-{digest_of_bytes(content)[:8]}"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.stat().st_size == len(content) and file.read_bytes() == content


def _was_anothers(file: Path, content: bytes) -> bool:
    """A picture that was deleted may have left its label behind."""
    namesakes = map(file.with_suffix, set(_COPIED_AS.values()))
    digests = [digest for each in namesakes for digest in recorded(each) or ()]
    return bool(digests) and digest_of_bytes(content) not in digests


def _key(name: Path) -> str:
    """A label is named after its picture's stem, and some disks ignore case."""
    return str(name.with_suffix("")).casefold()


def _plain(stem: str) -> str:
    """A stem that XML and lists of names can hold, and that does not hide its file."""
    stem = re.sub(r"^\.|[\x00-\x1f\\]", "_", printable(stem))
    return stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
