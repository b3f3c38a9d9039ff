"""Chooses who runs an op, so that model code never has to.

An op's own body is written on Paddle's stock ops. That is its definition, and what a GPU runs.
A float32 or uint8 CPU tensor takes the op's fused form if it has one, as does a map on a tape.
Anything else is being traced, and records the op in a graph. None is a map that pruning cut out: a list leaves it out,
and whatever is made from it alone is None too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import paddle

from ppcommon.ops.cpu.tape import Map

P = ParamSpec("P")
R = TypeVar("R")

_FUSED_TYPES = (paddle.float32, paddle.uint8)
_fusing = ContextVar("fusing", default=True)


@contextmanager
def stock_ops() -> Iterator[None]:
    """Run on Paddle's own ops on a CPU too: the GPU's path, for tests and benchmarks."""
    token = _fusing.set(False)
    try:
        yield
    finally:
        _fusing.reset(token)


def op(fused: Callable[..., Any] | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function an op. Its first argument is a tensor or a list of tensors."""

    def decorate(stock: Callable[P, R]) -> Callable[P, R]:
        @wraps(stock)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            first: Any = args[0]
            if isinstance(first, list):
                parts = [part for part in first if part is not None]
                first, args = parts[0] if parts else None, (parts, *args[1:])  # type: ignore[assignment]
            if first is None:
                return first  # type: ignore[return-value]
            if type(first) is Map:
                if fused:
                    return fused(*args, **kwargs)
                return first.through_paddle(lambda x: stock(x, *args[1:], **kwargs))  # type: ignore
            if not isinstance(first, paddle.Tensor):
                return first.record(run, *args, **kwargs)
            if (
                fused
                and first.place.is_cpu_place()
                and first.dtype in _FUSED_TYPES
                and _fusing.get()
            ):
                return fused(*args, **kwargs)
            return stock(*args, **kwargs)

        return run

    return decorate
