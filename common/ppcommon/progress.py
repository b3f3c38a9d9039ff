"""Progress and remarks. They go to standard error, which leaves standard output to results."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


class _BesideBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


log = logging.getLogger("ppdetectors")
log.addHandler(_BesideBars())
log.setLevel(log.level or logging.INFO)
log.propagate = False


def bar(description: str, total: int | None, **options: Any) -> "tqdm[Any]":
    """A bar on a terminal; nothing in a log file, or when the logger is set above INFO."""
    hidden = None if log.isEnabledFor(logging.INFO) else True
    return tqdm(desc=description, total=total, disable=hidden, leave=False, **options)


@contextmanager
def silence() -> Iterator[None]:
    """Only errors are logged meanwhile."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
