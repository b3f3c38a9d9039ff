"""When a product may trade exactness for speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_rough = ContextVar("rough", default=False)


@contextmanager
def rough_gradients() -> Iterator[None]:
    """Let 1×1 convolutions' gradients, and Muon, multiply in bfloat16 on a CPU that is faster so.

    The forward pass stays exact: rounding there changes a detector's gradient by a quarter.
    """
    token = _rough.set(True)
    try:
        yield
    finally:
        _rough.reset(token)


def gradients_are_rough() -> bool:
    return _rough.get()
