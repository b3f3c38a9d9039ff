"""Frames from a URL: a live stream, a recording, or one picture."""

import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.media import stream_worker
from ppcommon.runtime.media.fetching import fetch
from ppcommon.runtime.media.pictures import NoPicture, read_picture
from ppcommon.runtime.media.video import Frame, check_length, plausible_rate, video_frames
from ppcommon.systems import DEAD_PIPE
from ppcommon.urls import shown

SCHEMES = ("rtsp", "rtsps", "http", "https")
TIMEOUT = 10.0  # seconds of silence, after which a connection counts as cut

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0  # seconds between tries


def frames_at(url: str, reconnect: float) -> Generator[Frame, None, None]:
    """A live stream that is cut is tried again for `reconnect` seconds."""
    url = _checked(url)
    if url.startswith("http"):
        with tempfile.TemporaryDirectory() as folder:
            if fetch(url, file := Path(folder, "download"), TIMEOUT):
                yield from _downloaded(file, shown(url))
                return
    yield from _streamed(url, reconnect)


def _checked(url: str) -> str:
    scheme, mark, rest = url.partition("://")
    url, name = scheme.lower() + mark + rest, shown(url)
    if scheme.lower() not in SCHEMES:
        raise UserError(f"{name}: a URL begins with one of {', '.join(SCHEMES)}.")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise UserError(f"{name}: not a valid URL. In a password, write / ? and # as %2F %3F and %23.")


def _downloaded(file: Path, name: str) -> Iterator[Frame]:
    with file.open("rb") as start:
        is_page = start.read(64).lstrip().startswith((b"<", b"{"))
    if is_page:
        raise UserError(f"{name}: this is a page of text, not a picture, a video or a stream.")
    try:
        picture = read_picture(file)[0]
    except NoPicture:
        pass
    except UserError as error:
        raise UserError(str(error).replace(str(file), name)) from None
    else:
        yield Frame(picture)
        return
    yield from video_frames(str(file), name)


def _streamed(url: str, reconnect: float) -> Iterator[Frame]:
    name, count, live, cut_at, pause = shown(url), 0, False, None, _FIRST_PAUSE
    while True:
        with closing(_Connection(url)) as connection:
            offset = None  # frames are numbered on, from 0 and through every cut
            for frame in connection.frames():
                assert frame.number is not None
                offset = count - frame.number if offset is None else offset
                count, live = frame.number + offset + 1, live or frame.time is not None
                if cut_at is not None:
                    log.warning("%s is back after %.1f s.", name, time.monotonic() - cut_at)
                    cut_at, pause = None, _FIRST_PAUSE
                yield frame._replace(number=count - 1)
        reason = connection.ending["reason"]
        if not count:
            raise UserError(f"{name}: {reason}.")
        if not live:
            check_length(name, connection.ending["stated"], count, connection.ending["reached"])
            return
        if cut_at is None:
            if not reconnect:
                raise UserError(f"{name}: the stream was cut after {count} frames.")
            cut_at = time.monotonic()
            log.warning("%s was cut after %d frames. Reconnecting.", name, count)
        elif time.monotonic() - cut_at >= reconnect:
            raise UserError(
                f"{name}: the stream did not come back in {reconnect:g} s, since {reason}. "
                "--reconnect waits longer."
            )
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


class _Connection:
    """The URL goes through a pipe, since anyone may read a process's arguments."""

    def __init__(self, url: str) -> None:
        self.ending: dict[str, Any] = {"reason": "its reader stopped", "stated": 0, "reached": 0}
        self._job = json.dumps({"url": url, "timeout": TIMEOUT})
        self._process = subprocess.Popen(
            [sys.executable, stream_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def frames(self) -> Iterator[Frame]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None and isinstance(answers, io.BufferedReader)
        requests.write(f"{self._job}\n".encode())
        while True:
            with suppress(DEAD_PIPE):  # it has died, and its silence will say so
                requests.write(b"\n")
                requests.flush()
            if not (line := answers.readline()).endswith(b"\n"):
                return
            facts = json.loads(line)
            if "reason" in facts:
                self.ending = facts
                return
            picture = np.empty(facts["shape"], np.uint8)
            if answers.readinto(picture.data) < picture.nbytes:
                return
            self.ending["stated"] = facts["stated"]
            yield Frame(picture, facts["number"], plausible_rate(facts["rate"]), facts["time"])

    def close(self) -> None:
        with suppress(DEAD_PIPE), self._process:
            self._process.kill()
