"""When a product may trade exactness for speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_rough = ContextVar("rough", default=False)


@contextmanager
def rough_products() -> Iterator[None]:
    """Let 1×1 convolutions and Muon multiply in bfloat16, on a CPU that is faster so.

    It suits a backward pass, and a teacher. The forward pass of a model that learns must stay
    exact: rounding there changes a detector's gradient by a quarter.
    """
    token = _rough.set(True)
    try:
        yield
    finally:
        _rough.reset(token)


def products_are_rough() -> bool:
    return _rough.get()
