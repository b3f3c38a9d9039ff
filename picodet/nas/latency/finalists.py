"""Holding a winner to a budget of time, by timing it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from picodet.model import PicoDet
from picodet.nas.candidates import Candidate
from picodet.nas.latency.probes import write_probes
from picodet.nas.latency.table import LatencyTable, measure_latency
from picodet.nas.parts import Parts
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.exports import FORMATS
from ppcommon.runtime.timing import cpu_name

_REFERENCES = 4  # probes that are timed again beside the finalists
_TRIES, _MARGIN = 4, 0.98


def first_that_fits(
    finalists: list[Candidate],
    limit: float,
    timed: Callable[[list[Candidate]], list[Candidate]],
    cheaper: Callable[[Candidate, float], list[Candidate]],
) -> Candidate:
    """The best that timing does not show to be over the limit."""
    for _ in range(_TRIES):
        finalists = timed(finalists)
        if fitting := [each for each in finalists if (each.measured_ms or 0) <= limit]:
            return fitting[0]
        best = finalists[0]
        # Others are likely to be mispredicted by as much.
        finalists = cheaper(best, _MARGIN * limit * (best.ms or 0) / (best.measured_ms or 1))
        if not finalists:
            break
    raise UserError(
        f"No candidate fits {limit:.4g} ms when timed; the last took {best.measured_ms} ms. "
        "If the machine was busy, --resume times them again. Otherwise raise the budget."
    )


@dataclass(frozen=True)
class Timer:
    parts: Parts
    table: LatencyTable

    def __call__(self, finalists: list[Candidate]) -> list[Candidate]:
        """Exports them, and times them if the table is this machine's."""
        times = self.parts.stages.devices.from_writer(lambda: self._times(finalists), list[float])
        pairs = zip(finalists, times, strict=False)
        return [self.parts.records.amend(each, measured_ms=ms) for each, ms in pairs] or finalists

    def _times(self, finalists: list[Candidate]) -> list[float]:
        parts, table, references = self.parts, self.table, self.table.probes[-_REFERENCES:]
        folder, classes = parts.stages.folder / "finalists", len(parts.job.card.classes)
        format_name = next(name for name, kind in FORMATS.items() if table.runtime in kind.runtimes)
        children = [each.child for each in finalists] + [each.child for each in references]
        models = (PicoDet(child.config(parts.base), classes) for child in children)
        predicted = [parts.costs.figures(model).ms for model in models]
        write_probes(parts.base, classes, children, folder, format_name, table.precision, predicted)
        if table.cpu != cpu_name():
            log.info(
                "To time the finalists, copy %s to the device and run `picodet latency`.", folder
            )
            return []
        probes = measure_latency(folder, table.threads, table.runtime).probes
        times = np.array([probe.ms or 0.0 for probe in probes])
        # The references show how much faster or slower the machine is now than it was.
        pace = np.median(times[len(finalists) :] / [probe.ms or 0.0 for probe in references])
        return (times[: len(finalists)] / pace).round(3).tolist()
