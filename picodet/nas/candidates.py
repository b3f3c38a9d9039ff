"""The children that were scored, and the files that keep them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from picodet.family import FAMILY
from picodet.nas.budget import Measure
from picodet.nas.child import Child, uncut
from picodet.nas.stored import StoredFile
from ppcommon.ops import across_devices
from ppcommon.training.devices import Devices
from ppcommon.versions import Versions
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint

Role = Literal["start", "shrunk", "child"]  # shrunk: the starting model with a smaller input
_REGAINED, _REGAINED_AFTER_TRIAL = 0.7, 0.5


@dataclass(frozen=True)
class Candidate:
    """Its APs are on the pictures set aside for choosing."""

    child: Child
    AP: float  # with inherited weights
    flops: int
    parameters: int
    instructions: float | None = None  # on the target
    ms: float | None = None  # predicted
    measured_ms: float | None = None  # of a finalist
    trained_AP: float | None = None  # of a finalist, after a short training
    whole_AP: float | None = None  # of the starting model, unpruned, at this input
    chosen: bool = False
    role: Role = "child"
    name: str = ""  # says how it was made, and so which one a resumed search is asking for

    @property
    def latest_ap(self) -> float:
        return self.AP if self.trained_AP is None else self.trained_AP

    @property
    def expected_ap(self) -> float:
        """After fine-tuning, which wins back most of what pruning lost, and little of what a small
        input did. Going by the latest AP alone would choose inputs that are too small."""
        share = _REGAINED if self.trained_AP is None else _REGAINED_AFTER_TRIAL
        return self.latest_ap + share * max(0.0, (self.whole_AP or 0.0) - self.latest_ap)

    def cost(self, measure: Measure) -> float:
        return getattr(self, measure)


def _to_2(rows: list[dict[str, Any]]) -> dict[str, Any]:
    added = dict.fromkeys(["instructions", "trained_AP", "whole_AP"]) | {
        "role": "child",
        "name": "",
    }
    return {"candidates": [row | added for row in uncut(rows)]}


CANDIDATES = StoredFile(Versions("list of candidates", [_to_2]), list[Candidate], "candidates")


def pareto_front(candidates: list[Candidate], measure: Measure) -> list[Candidate]:
    """Those that every cheaper one scores below, cheapest first."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: (each.cost(measure), -each.latest_ap)):
        if not front or candidate.latest_ap > front[-1].latest_ap:
            front.append(candidate)
    return front


class Records:
    """`candidates.json`, and the weights of those that have their own. All processes agree on it."""

    def __init__(self, folder: Path, devices: Devices) -> None:
        self.folder, self.devices, self._path = folder, devices, folder / "candidates.json"
        self.all = devices.from_writer(
            lambda: CANDIDATES.read(self._path) if self._path.exists() else [], list[Candidate]
        )

    @property
    def winner(self) -> Candidate | None:
        return next((each for each in self.all if each.chosen), None)

    def named(self, name: str) -> Candidate | None:
        return next((each for each in self.all if each.name == name), None)

    def add(self, *candidates: Candidate) -> None:
        self.all += candidates
        if self.devices.writes:
            CANDIDATES.write(self._path, self.all)

    def made(self, make: Callable[[], tuple[Candidate, Checkpoint]]) -> Candidate:
        """Adds one with weights of its own. The writing process alone makes it."""

        def saved() -> Candidate:
            with across_devices.alone():
                candidate, checkpoint = make()
            save_checkpoint(checkpoint, self._weights_path(len(self.all)))
            return candidate

        self.add(self.devices.from_writer(saved, Candidate))
        return self.all[-1]

    def amend(self, candidate: Candidate, **changes: Any) -> Candidate:
        index = self.number_of(candidate) - 1
        self.all[index] = replace(self.all[index], **changes)
        self.add()
        return self.all[index]

    def number_of(self, candidate: Candidate) -> int:
        keys = [(each.name, each.child) for each in self.all]
        return keys.index((candidate.name, candidate.child)) + 1

    def inherited(self, candidate: Candidate) -> Checkpoint:
        return read_checkpoint(self._weights_path(self.number_of(candidate) - 1), FAMILY)

    def _weights_path(self, index: int) -> Path:
        return self.folder / "candidates" / f"{index + 1}.safetensors"
