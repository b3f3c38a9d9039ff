"""AP against cost, as a table and as a picture."""

from dataclasses import dataclass
from pathlib import Path

from picodet.nas.budget import Measure
from picodet.nas.candidates import Candidate, pareto_front
from ppcommon.files import atomic

_TITLES = {"start": "starting model", "shrunk": "plain shrinking"}


@dataclass(frozen=True)
class Report:
    candidates: list[Candidate]
    measure: Measure
    unit: str
    size: float  # of that unit
    start: float  # the starting model's cost
    limit: float | None

    def rows(self) -> list[list[str]]:
        """The dearest first."""
        shown = self._shown()
        timed = any(each.ms for each in shown)
        rows = [["", self.unit, "cheaper", "inherited AP", "after a trial", "expected"]]
        rows[0] += ["predicted ms", "measured"] * timed
        for each in sorted(shown, key=lambda each: -each.cost(self.measure)):
            cost = each.cost(self.measure)
            rows.append(
                [
                    f"{_title(each)}: {each.child}",
                    f"{cost / self.size:.3g}",
                    f"{self.start / cost:.2f}x",
                    *(
                        "-" if ap is None else f"{100 * ap:.1f}"
                        for ap in (each.AP, each.trained_AP, each.whole_AP and each.expected_ap)
                    ),
                    *[f"{ms:.3g}" if ms else "-" for ms in (each.ms, each.measured_ms) if timed],
                ]
            )
        return rows

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        def points(some: list[Candidate], latest: bool = True) -> tuple[list[float], list[float]]:
            aps = [each.latest_ap if latest else each.AP for each in some]
            return [each.cost(self.measure) / self.size for each in some], [100 * ap for ap in aps]

        figure = Figure((7.5, 4.5), layout="constrained")
        axes = figure.subplots()
        inherited = points(self.candidates, latest=False)
        axes.plot(*inherited, ".", color="grey", label="with inherited weights")
        front = points(pareto_front(self.candidates, self.measure))
        axes.plot(*front, color="tab:red", lw=1, label="Pareto front")
        marks = {
            "after a short training": ("o", "tab:blue", lambda each: each.trained_AP is not None),
            _TITLES["start"]: ("D", "black", lambda each: each.role == "start"),
            _TITLES["shrunk"]: ("s", "tab:orange", lambda each: each.role == "shrunk"),
            "winner": ("*", "tab:red", lambda each: each.chosen),
        }
        for label, (marker, colour, has_it) in marks.items():
            if some := list(filter(has_it, self.candidates)):
                size = 15 if marker == "*" else 7
                axes.plot(*points(some), marker, color=colour, markersize=size, label=label)
        if self.limit:
            axes.axvline(self.limit / self.size, color="grey", linestyle="--", label="budget")
        axes.set(xlabel=self.unit, ylabel="AP on the pictures set aside, before fine-tuning")
        # A candidate that finds nothing would flatten all that matters.
        lowest = min(each.AP for each in self._shown())
        axes.set_ylim(bottom=max(0, 100 * lowest - 5))
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        with atomic(path) as scratch:
            figure.savefig(scratch, format="png")

    def _shown(self) -> list[Candidate]:
        """The starting model, plain shrinking, the finalists and the front."""
        front = pareto_front(self.candidates, self.measure)
        return [each for each in self.candidates if each in front or _title(each) != "front"]


def _title(candidate: Candidate) -> str:
    if candidate.chosen:
        return ", ".join(filter(None, ["winner", _TITLES.get(candidate.role)]))
    is_finalist = candidate.trained_AP is not None or candidate.measured_ms is not None
    return _TITLES.get(candidate.role, "finalist" if is_finalist else "front")
