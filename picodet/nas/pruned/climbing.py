"""Choosing which shapes to score."""

from collections.abc import Callable

import numpy as np

from picodet.nas.pruned.space import Shape, Space, name_of

_DRAWS = 20  # for each shape that is wanted; some cannot be made to fit


class _Enough(Exception):
    pass


def explore(
    space: Space,
    first: Shape,
    score: Callable[[Shape], float | None],
    count: int,
    going_on: Callable[[], bool],
    seed: int | None = None,
) -> None:
    """Ask for up to `count` APs, `first`'s among them. None is for a shape that cannot fit.

    Each is a change to the best so far or, given a `seed`, drawn at random. The same answers
    bring the same questions.
    """
    known: dict[str, float | None] = {}

    def ap(shape: Shape) -> float:
        if (name := name_of(shape)) not in known:
            scored = sum(each is not None for each in known.values())
            if scored >= count or (scored and not going_on()):
                raise _Enough
            known[name] = score(shape)
        found = known[name]
        return -1.0 if found is None else found

    try:
        ap(first)
        if seed is None:
            _climb(space, first, ap)
        else:
            random = np.random.default_rng(seed)
            for _ in range(_DRAWS * count):
                ap(space.draw(random))
    except _Enough:
        return


def _climb(space: Space, best: Shape, ap: Callable[[Shape], float]) -> None:
    """A move is repeated while it gains, and all are tried again while any did."""
    before = None
    while best != before:
        before = best
        for move in space.moves():
            while (shape := space.moved(best, move)) and ap(shape) > ap(best):
                best = shape
