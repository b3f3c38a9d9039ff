"""`--minutes`: how many more steps a run has time for."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mean

_REMEMBERED = 200  # steps
_SLOW_START = 3  # steps, in which kernels compile and caches fill
_MARGIN = 1.5  # on the time that is kept for the last evaluation


class Budget:
    """It learns what a step costs, and what follows an epoch, as the run goes."""

    def __init__(self, minutes: float | None) -> None:
        self.limited = minutes is not None
        self.seconds = 60 * (minutes or math.inf)
        self.began = time.monotonic()
        self._steps: deque[float] = deque(maxlen=_REMEMBERED)
        self._timed = 0
        self._endings: list[float] = []

    @property
    def spent(self) -> float:
        return time.monotonic() - self.began

    @contextmanager
    def step(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._timed += 1
        if self._timed > _SLOW_START:
            self._steps.append(time.monotonic() - began)

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Of an epoch: evaluating and saving."""
        began = time.monotonic()
        yield
        self._endings.append(time.monotonic() - began)

    def steps_left(self, steps_per_epoch: int, evaluation_steps: float) -> float:
        """`evaluation_steps` is a guess at an evaluation's cost, until one has been timed."""
        left = self.seconds - self.spent
        if left <= 0 or not self._steps:
            return math.inf if left > 0 else 0
        step, recent = mean(self._steps), self._endings[-10:]
        last = max([step * evaluation_steps, *recent])
        usual = mean(recent) if recent else 0.0
        return max(0, left - _MARGIN * last) / (step + usual / steps_per_epoch)
