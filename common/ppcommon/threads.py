"""Running work ahead of its consumer, or behind its producer."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(work: Callable[[T], R], items: Iterable[T], workers: int, ahead: int) -> Iterator[R]:
    """`map` on threads, in order, with at most `ahead` results waiting. No workers: plain `map`.

    Executor.map would queue every item at once, so its memory grows with the input.
    """
    if workers == 0:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def in_background(workers: int) -> Iterator[Callable[[Callable[[], object]], None]]:
    """Gives a call that starts a job, first waiting if `workers` are unfinished, or raising if one failed."""
    pending: deque[Future[object]] = deque()

    def start(job: Callable[[], object]) -> None:
        if len(pending) >= workers:
            pending.popleft().result()
        pending.append(pool.submit(job))

    with ThreadPoolExecutor(workers) as pool:
        yield start
    for future in pending:
        future.result()
