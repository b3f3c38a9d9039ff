"""Detections for any number of pictures and videos, one at a time."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from PIL import Image

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.geometry import View
from ppcommon.runtime.media.pictures import as_picture, read_picture
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.media.streams import frames_at
from ppcommon.runtime.media.video import is_video, video_frames
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.tiling import detect_tiled
from ppcommon.threads import map_ahead
from ppcommon.urls import is_url, shown

Source = PathLike | Array | Image.Image


def expand_lazily(sources: Iterable[Source | int]) -> Iterator[Source | UserError]:
    """`expand`, for one source at a time. Pictures pass through, and a number is a camera's."""
    for source in sources:
        if isinstance(source, str | os.PathLike):
            try:
                yield from expand([source])
            except UserError as error:
                yield error
        else:
            yield str(source) if isinstance(source, int) else source


class _Prepared(NamedTuple):
    pixels: Array | None  # None when the picture is to be tiled
    view: View
    source: str
    picture: Array | None  # None if it was decoded small


@dataclass(frozen=True)
class Stream:
    pipeline: Pipeline
    wanted: Selection
    tile: int | None = None
    workers: int = 0  # threads that read ahead
    keep_pictures: bool = False  # of files; otherwise they are read again to be drawn
    reconnect: float = 0  # seconds for which a live stream that was cut is tried again
    sieve: Callable[[Array, int], bool] | None = None  # whether a frame, by its number, is wanted

    def one(self, source: Source) -> Detections:
        if isinstance(source, str) and is_url(source):
            with closing(self._frames(source)) as results:
                if (found := next(results)).frame is None:
                    return found
            raise UserError(f"{found.source} is a video. `stream` takes those.")
        return self._detect(self._prepare(source))

    def listed(self, sources: Iterable[Source]) -> list[Detections]:
        """A live source would fill the memory, and never end."""
        listed = []
        with closing(self.many(sources, None)) as results:
            for found in results:
                if found.time is not None:
                    raise UserError(f"{found.source} is live. `stream` takes those.")
                listed.append(found)
        return listed

    def many(
        self, sources: Iterable[Source | UserError], on_error: Callable[[UserError], None] | None
    ) -> Generator[Detections, None, None]:
        """Without `on_error`, the first unreadable source raises."""
        for item in map_ahead(self._try_to_prepare, sources, self.workers, 2 * self.workers):
            try:
                if isinstance(item, UserError):
                    raise item
                if isinstance(item, str):
                    yield from self._frames(item)
                else:
                    yield self._detect(item)
            except UserError as error:
                if on_error is None:
                    raise
                on_error(error)

    def _frames(self, source: str) -> Generator[Detections, None, None]:
        name = shown(source) if is_url(source) else source
        frames = frames_at(source, self.reconnect) if is_url(source) else video_frames(source, name)
        with closing(frames):
            for picture, number, rate, time in frames:
                if self.sieve and number is not None and not self.sieve(picture, number):
                    continue
                found = self.one(picture)
                yield replace(found, source=name, frame=number, frame_rate=rate, time=time)

    def _try_to_prepare(self, source: Source | UserError) -> _Prepared | UserError | str:
        if isinstance(source, UserError):
            return source
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            if is_url(name) or is_video(name):
                return name
        try:
            return self._prepare(source)
        except UserError as error:
            return error

    def _prepare(self, source: Source) -> _Prepared:
        geometry = self.pipeline.card.geometry
        if isinstance(source, str | os.PathLike):
            picture, size = read_picture(source) if self.tile else geometry.read(source)
            name, keep = os.fspath(source), self.keep_pictures and picture.shape[:2] == size
        else:
            picture = as_picture(source)
            size, name, keep = picture.shape[:2], "", True
        view = geometry.view(size)
        if self.tile:
            return _Prepared(None, view, name, picture)
        pixels = self.pipeline.preprocess(picture, view)
        return _Prepared(pixels, view, name, picture if keep else None)

    def _detect(self, item: _Prepared) -> Detections:
        if item.pixels is not None:
            found = self.pipeline.detect(item.pixels, item.view, self.wanted)
        else:
            assert item.picture is not None and self.tile
            found = detect_tiled(self.pipeline, item.picture, self.tile, self.wanted)
        kept = item.picture if self.keep_pictures or not item.source else None
        return replace(found, source=item.source, picture=kept)
