"""Reads one connection to a stream, in a process of its own. `streams.py` starts it.

FFmpeg prints URLs whole, and cannot be interrupted while it waits. Here its words reach nobody,
and it can be killed.

The first line of input is the job, and each later one asks for a frame. An answer is a line of
JSON: a frame's facts, followed by its pixels, or the reason why there are no more.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, Queue
from typing import Any

import cv2

Answer = tuple[dict[str, Any], Any]

# What FFmpeg says, and what is said in its place.
_REASONS = {
    b"Unauthorized": "the server refused the user or the password",
    b"Forbidden": "the server refused access",
    b"404 ": "the server has no such stream",
    b"Connection refused": "the connection was refused",
    b"Failed to resolve": "there is no such host",
    b"timed out": "the server does not answer",
}
_SPARE_FRAMES = 2
_MOST_SAID = 2**16  # bytes


class _Complaints:
    """Takes all that this process prints. A thread reads it, since Windows' pipes always block."""

    def __init__(self) -> None:
        self._said = b""
        source, sink = os.pipe()
        for output in (1, 2):
            os.dup2(sink, output)
        os.close(sink)
        self._listener = threading.Thread(target=self._listen, args=(source,))
        self._listener.start()

    def _listen(self, source: int) -> None:
        while words := os.read(source, _MOST_SAID):
            self._said = (self._said + words)[:_MOST_SAID]

    def reason(self) -> str:
        """Ends the listening."""
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for output in (1, 2):
            os.dup2(nowhere, output)
        self._listener.join(1)
        known = (reason for words, reason in _REASONS.items() if words in self._said)
        return next(known, "no video comes from there")


def _read(url: str, timeout: float, complaints: _Complaints, waiting: "Queue[Answer]") -> None:
    """A recording waits for its reader. A live frame takes the place of the one before it."""
    limit = round(1000 * timeout)
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 2 * limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
    count, stated, reached = 0, 0.0, 0.0
    try:
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, limits)
        stated, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        while (read := capture.read())[0]:
            # A live stream states no length, or that of its first piece.
            live = stated <= 1 or count > stated + _SPARE_FRAMES
            if live:
                with suppress(Empty):
                    waiting.get_nowait()
            facts = {"number": count, "rate": rate, "time": time.time() if live else None}
            waiting.put((facts | {"shape": read[1].shape, "stated": stated}, read[1].data))
            count, reached = count + 1, rate * capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    finally:
        waiting.put(({"reason": complaints.reason(), "stated": stated, "reached": reached}, b""))


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent decides when to stop
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    complaints = _Complaints()
    job, waiting = json.loads(sys.stdin.readline()), Queue[Answer](1)
    threading.Thread(target=_read, args=(job["url"], job["timeout"], complaints, waiting)).start()
    try:
        for _ in sys.stdin:
            facts, pixels = waiting.get()
            answers.write(f"{json.dumps(facts)}\n".encode())
            answers.write(pixels)
            answers.flush()
    finally:
        os._exit(0)  # the parent has gone, and the thread may be waiting inside FFmpeg


if __name__ == "__main__":
    main()
