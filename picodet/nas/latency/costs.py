"""The costs of a search's children, and the timing that a latency budget needs."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from picodet.nas.budget import Budget
from picodet.nas.candidates import Candidate
from picodet.nas.latency.predictor import LatencyPredictor
from picodet.nas.latency.probes import spread_over, write_probes
from picodet.nas.latency.table import LatencyTable, measure_latency
from picodet.nas.space import Child
from picodet.nas.supernet.layout import Layout
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.exports import FORMATS
from ppcommon.runtime.timing import cpu_name

_REFERENCES = 4  # probes that are timed again beside the finalists


@dataclass
class Costs:
    layout: Layout
    budget: Budget
    table: LatencyTable | None = None

    def __post_init__(self) -> None:
        self.ms = LatencyPredictor(self.layout, self.table) if self.table else None

    def __call__(self, child: Child) -> float:
        """The cost that the budget limits."""
        costs = {"flops": self.layout.flops, "parameters": self.layout.parameters, "ms": self.ms}
        return costs[self.budget.cost](child)  # type: ignore[misc]

    def candidate(self, child: Child, ap: float) -> Candidate:
        sizes = self.layout.flops(child), self.layout.parameters(child)
        return Candidate(child, ap, *sizes, self.ms(child) if self.ms else None)

    def refuse_impossible(self) -> None:
        smallest = self.layout.space.smallest
        if self(smallest) > self.budget.limit:
            least = np.ceil(1000 * self.budget.in_units(self(smallest))) / 1000
            raise UserError(
                f"No model fits {self.budget}. The smallest costs {replace(self.budget, amount=least)} "
                f"({smallest}). Raise the budget, or start from a smaller --size or --model."
            )

    def timed(self, finalists: list[Candidate], folder: Path) -> list[Candidate]:
        """Export the finalists into `folder`, and time them if the table is this machine's."""
        assert self.table is not None
        table, references = self.table, self.table.probes[-_REFERENCES:]
        format_name = next(name for name, kind in FORMATS.items() if table.runtime in kind.runtimes)
        children = [each.child for each in finalists] + [each.child for each in references]
        write_probes(self.layout, children, folder, format_name, table.precision, self.ms)
        if table.cpu != cpu_name():
            log.info(
                "To time the finalists, copy %s to the device and run `picodet latency`.", folder
            )
            return finalists
        times = [
            probe.ms or 0.0
            for probe in measure_latency(folder, table.threads, table.runtime).probes
        ]
        # The references show how much faster or slower the machine is now than it was.
        pace = np.median(
            np.divide(times[len(finalists) :], [probe.ms or 0.0 for probe in references])
        )
        pairs = zip(finalists, times, strict=False)
        return [replace(each, measured_ms=round(float(ms / pace), 3)) for each, ms in pairs]


def measure_here(layout: Layout) -> LatencyTable:
    log.info(
        "Timing models on this machine, as ONNX on one thread. --latency takes a device's times."
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_probes(layout, spread_over(layout.space), Path(scratch))
        return measure_latency(Path(scratch))
