"""A search's time: each stage's share of `--minutes`, and how long is left."""

import math
import time

from ppcommon.progress import log

# About what each takes. The supernet's step is about five of a detector's.
SHARES = {
    "detector": 40,
    "supernet": 60,
    "candidates": 13,
    "trials": 12,
    "rungs": 50,
    "finetune": 32,
    "export": 3,
}


class Clock:
    """A stage gets its share of the time that is left, so one that runs over costs the next."""

    def __init__(self, minutes: float | None) -> None:
        self._seconds = 60 * (minutes or math.inf)
        self._began, self._timed = time.monotonic(), 0  # the shares that were begun since then
        self._pace = 0.0, 0  # since when whole stages have run, and their shares
        self.deadline = math.inf  # of the present stage
        self.plan([])

    def plan(self, stages: list[str]) -> None:
        self._stages, self._ahead = stages, list(stages)

    def skip(self, *stages: str) -> None:
        """They were done before a stop, in their shares of the time."""
        for stage in (each for each in stages if each in self._ahead):
            self._seconds *= 1 - SHARES[stage] / (self._timed + self._shares_ahead())
            self._ahead.remove(stage)

    def drop(self, stage: str) -> None:
        """It turned out not to be needed."""
        self._ahead.remove(stage)
        self._stages.remove(stage)

    def begin(self, stage: str, resumed: bool = False) -> None:
        """What is left of a `resumed` one says nothing of how long the others will take."""
        now, ahead = time.monotonic(), self._shares_ahead()
        left = max(0.0, self._began + self._seconds - now)
        self.deadline = now + left * SHARES[stage] / ahead
        since, shares = self._pace
        expected = min(left, (now - since) * ahead / shares if shares else math.inf)
        self._pace = (since if shares else now), 0 if resumed else shares + SHARES[stage]
        log.info(
            "Stage %d of %d: %s.%s",
            *(self._stages.index(stage) + 1, len(self._stages), stage),
            f" About {math.ceil(expected / 60)} min left in all." if expected < math.inf else "",
        )
        self._ahead.remove(stage)
        self._timed += SHARES[stage]

    def minutes(self, parts: int = 1) -> float | None:
        """For one of so many equal parts of what is left of this stage."""
        left = max(self.deadline - time.monotonic(), 0.01)
        return left / 60 / parts if left < math.inf else None

    def _shares_ahead(self) -> int:
        return sum(SHARES[stage] for stage in self._ahead)
