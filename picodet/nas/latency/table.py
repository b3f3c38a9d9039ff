"""Timing a folder of exported children. This runs on a board, and needs no Paddle."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from picodet.nas.child import Child, uncut
from picodet.nas.stored import StoredFile
from ppcommon.errors import UserError
from ppcommon.progress import bar
from ppcommon.runtime.exports import find_export, open_export, seconds_of
from ppcommon.runtime.timing import cpu_name
from ppcommon.versions import Versions

INDEX = "probes.json"
_ROUNDS, _RUNS = 12, 3


@dataclass(frozen=True)
class Probe:
    folder: str
    child: Child
    flops: int  # shows which model and classes it is a child of
    predicted_ms: float | None = None
    ms: float | None = None


@dataclass(frozen=True)
class LatencyTable:
    cpu: str
    runtime: str
    precision: str
    threads: int
    probes: list[Probe]

    def __str__(self) -> str:
        return f"{self.runtime}, {self.precision}, {self.threads} thread(s), {self.cpu}"


PROBE_INDEX = StoredFile(
    Versions("list of probes", [lambda rows: {"probes": uncut(rows)}]), list[Probe], "probes"
)
TABLE = StoredFile(
    Versions("latency table", [lambda table: table | {"probes": uncut(table["probes"])}]),
    LatencyTable,
)


def measure_latency(folder: Path, threads: int = 1, runtime: str | None = None) -> LatencyTable:
    """The networks take turns and each keeps its better times, so a busy moment favours none."""
    if not (folder / INDEX).is_file():
        raise UserError(f"{folder} has no {INDEX}. Write one with `picodet probes`.")
    probes, networks = PROBE_INDEX.read(folder / INDEX), []
    for probe in probes:
        if not (export := find_export(folder / probe.folder)):
            raise UserError(f"{folder / probe.folder} holds no export. Copy the whole folder.")
        networks.append(open_export(export, threads, runtime=runtime))
        runtime = networks[0].runtime
    if not networks:
        raise UserError(f"{folder / INDEX} lists no models.")
    turns = bar("timing", _ROUNDS, iterable=range(_ROUNDS), unit="round")
    rounds = np.array([[seconds_of(network, _RUNS) for network in networks] for _ in turns]).T
    # The machine's speed drifts, so each time is first taken relative to its round's.
    pace = np.median(rounds / np.median(rounds, axis=1, keepdims=True), axis=0)
    times = 1000 * np.median(rounds / pace, axis=1)
    timed = [
        replace(probe, ms=round(float(ms), 3)) for probe, ms in zip(probes, times, strict=True)
    ]
    first = networks[0]
    return LatencyTable(cpu_name(), first.runtime, first.manifest.precision, threads, timed)
