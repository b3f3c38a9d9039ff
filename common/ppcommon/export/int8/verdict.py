"""Which int8 file is kept, and whether it is good enough."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

_MOST_ALLOWANCE = 0.02  # so that no set is small enough to excuse a collapse


def first_good_or_best(attempts: Iterable[T], ap: Callable[[T], float], wanted: float) -> T:
    """Later attempts cost more, and are made only if needed. They may also do harm."""
    made = []
    for attempt in attempts:
        made.append(attempt)
        if ap(attempt) >= wanted:
            break
    return max(made, key=ap)


def is_within_error(excess: float, sampling_error: float) -> bool:
    """Whether a loss this far beyond the limit may be chance."""
    return excess <= min(sampling_error, _MOST_ALLOWANCE)
