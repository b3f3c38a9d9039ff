"""A run's history as a CSV file, curves and TensorBoard events."""

import csv
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppcommon.errors import CannotWrite
from ppcommon.files import atomic, may_write, writing
from ppcommon.progress import log
from ppcommon.training.history import Epoch, History

_SECONDS_BETWEEN_PLOTS = 60  # a plot takes as long as a few steps


class Journal:
    """All three are rebuilt from the history, so a resumed run's have no gaps and no repeats."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._plotted = time.monotonic()
        self._writer: Any = None
        self._logged = 0
        self._kept: set[str] = set()

    def record(self, history: History, *, final: bool = False) -> None:
        self._rewrite("history.csv", self._table, history.epochs)
        with writing(self.folder / "tensorboard"):
            self._events(history.epochs)
        if final or time.monotonic() - self._plotted > _SECONDS_BETWEEN_PLOTS:
            self._rewrite("curves.png", self._plot, history.epochs)
            self._plotted = time.monotonic()
        if final:
            self._writer.close()

    def _rewrite(
        self, name: str, write: Callable[[list[Epoch]], None], epochs: list[Epoch]
    ) -> None:
        """On Windows, a file that is open in a spreadsheet cannot be replaced. The run goes on."""
        try:
            if self._is_free(name):
                write(epochs)
        except CannotWrite as error:
            if not isinstance(error.__cause__, PermissionError):
                raise
            log.warning("%s Is it open in another program?", error)

    def _is_free(self, name: str) -> bool:
        """A file that the user saves while the run goes on is theirs, and no reason to stop."""
        if may_write(self.folder / name):
            return True
        if name not in self._kept:
            self._kept.add(name)
            log.warning("%s was changed, so it is left as it is.", self.folder / name)
        return False

    def _table(self, epochs: list[Epoch]) -> None:
        rows = [epoch.columns() for epoch in epochs]
        with (
            atomic(self.folder / "history.csv") as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)

    def _events(self, epochs: list[Epoch]) -> None:
        # The synchronous writer: SummaryWriter's thread would hang on a full disk.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.summary import scalar

        if self._writer is None:
            prefix = self.folder / "tensorboard" / "run"
            prefix.parent.mkdir(exist_ok=True)
            for earlier in prefix.parent.glob("run.out.tfevents.*"):
                with suppress(PermissionError):  # on Windows, while TensorBoard reads it
                    earlier.unlink()
            self._writer = EventsWriter(str(prefix.absolute()))
        for epoch in epochs[self._logged :]:
            for name, value in epoch.columns().items():
                if value is not None and name != "epoch":
                    self._writer.write_event(
                        Event(wall_time=time.time(), step=epoch.number, summary=scalar(name, value))
                    )
        self._logged = len(epochs)
        self._writer.flush()

    def _plot(self, epochs: list[Epoch]) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure((10, 3.8), layout="constrained")
        losses, scores = figure.subplots(1, 2)
        for name in {name: None for epoch in epochs for name in epoch.losses}:
            losses.plot(
                [e.number for e in epochs],
                [e.losses.get(name, math.nan) for e in epochs],
                ".-",
                label=name,
            )
        scored = [(e.number, 100 * e.ap, 100 * (e.ap50 or 0)) for e in epochs if e.ap is not None]
        for column, name in ((1, "AP"), (2, "AP50")):
            scores.plot(
                [row[0] for row in scored], [row[column] for row in scored], ".-", label=name
            )
        losses.set(title="Training loss", yscale="log")
        scores.set(title="Validation", ylim=(0, 100))
        for axes in (losses, scores):
            axes.set_xlabel("epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(alpha=0.3)
            axes.legend()
        with atomic(self.folder / "curves.png") as scratch:
            figure.savefig(scratch, format="png")
