"""Sessions that go on working in a forked child, such as a worker of `multiprocessing`.

A child inherits a runtime's pools and locks without their threads, and would wait for them for ever.
"""

import ctypes
import os
import weakref
from collections.abc import Callable

from ppcommon.arrays import Array
from ppcommon.runtime.backends import Session

_openers: set[int] = set()  # the processes that have opened a session: this one, its ancestors
_alive: "weakref.WeakSet[PerProcess]" = weakref.WeakSet()


class PerProcess:
    """Each process that calls it opens a session of its own. A child's has one thread."""

    def __init__(self, open_session: Callable[[int | None], Session], threads: int | None) -> None:
        self._open, self._threads = open_session, threads
        self._sessions: dict[int, Session] = {}
        self._own()
        _alive.add(self)

    def __call__(self, pixels: Array) -> list[Array]:
        return self._own()(pixels)

    def _own(self) -> Session:
        if (pid := os.getpid()) not in self._sessions:
            _openers.add(pid)
            self._sessions[pid] = self._open(self._threads if len(_openers) == 1 else 1)
        return self._sessions[pid]


def _never_free_inherited() -> None:
    """Freeing a session joins its threads. Even a global would be freed as Python ends."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_alive)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free_inherited)
