"""The figures of each finished epoch, and of a finished run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ppcommon.training.settings import TrainSettings


@dataclass(frozen=True)
class Epoch:
    number: int
    losses: dict[str, float]
    rate: float
    pictures: int
    seconds: float
    seconds_waiting: float  # for the loader
    ap: float | None = None
    ap50: float | None = None

    def columns(self) -> dict[str, float | None]:
        return {
            "epoch": self.number,
            **{f"loss/{name}": value for name, value in self.losses.items()},
            "AP": self.ap,
            "AP50": self.ap50,
            "rate": self.rate,
            "seconds": self.seconds,
            "seconds_waiting_for_data": self.seconds_waiting,
        }


# Called after each epoch. True stops the run.
Callback = Callable[[Epoch], bool | None]


@dataclass(frozen=True)
class Run:
    """A finished training run."""

    folder: Path
    best: Path
    last: Path
    ap: float  # of `best`, as a fraction
    ap50: float
    history: list[Epoch]
    settings: TrainSettings  # with those that a resumed run remembered
    writer: bool = True  # False in all but one process of a run on several devices

    def __repr__(self) -> str:
        figures = f"ap={self.ap:.4f}, ap50={self.ap50:.4f}, epochs={len(self.history)}"
        return f"Run({figures}, best={str(self.best)!r})"

    def __fspath__(self) -> str:
        """Wherever a model or weights are asked for, a run stands for its best checkpoint."""
        return str(self.best)


@dataclass
class History:
    epochs: list[Epoch] = field(default_factory=list)

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]]) -> "History":
        return cls(msgspec.convert(rows, list[Epoch]))

    def best(self) -> Epoch | None:
        """The epoch of the highest AP; among equals, the latest."""
        scored = [epoch for epoch in self.epochs if epoch.ap is not None]
        return max(reversed(scored), key=lambda epoch: epoch.ap or 0.0, default=None)

    def epochs_since_best(self) -> int:
        """Counted up to the latest evaluation, since nothing is known of the epochs after it."""
        scored = [epoch for epoch in self.epochs if epoch.ap is not None]
        first = max(
            scored, key=lambda epoch: epoch.ap or 0.0, default=None
        )  # an equal is no better
        return scored[-1].number - first.number if first else 0

    def describe_last(self, planned: int) -> str:
        last = self.epochs[-1]
        parts = [
            f"epoch {last.number:>{len(str(planned))}}/{planned}",
            *(f"{name} {value:.3f}" for name, value in last.losses.items()),
            f"{last.pictures / last.seconds:.1f} pictures/s",
            f"({last.seconds_waiting / last.seconds:.0%} waiting for data)",
        ]
        if last.ap is not None and last.ap50 is not None:
            mark = " *" if self.best() is last else ""
            parts.append(f"AP {100 * last.ap:.1f}  AP50 {100 * last.ap50:.1f}{mark}")
        return "  ".join(parts)
