"""The children that were scored, as a file and as a plot."""

from dataclasses import dataclass
from pathlib import Path

from picodet.nas.budget import Budget
from picodet.nas.space import Child
from picodet.nas.stored import StoredFile
from ppcommon.files import atomic
from ppcommon.versions import Versions


@dataclass(frozen=True)
class Candidate:
    child: Child
    AP: float  # with inherited weights, on the pictures set aside for choosing
    flops: int
    parameters: int
    ms: float | None = None  # predicted
    measured_ms: float | None = None  # of a finalist
    chosen: bool = False


CANDIDATES = StoredFile(
    Versions("list of candidates", [lambda rows: {"candidates": rows}]),
    list[Candidate],
    "candidates",
)


def pareto_front(candidates: list[Candidate], cost: str) -> list[Candidate]:
    """Those that every cheaper one scores below, cheapest first."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: (getattr(each, cost), -each.AP)):
        if not front or candidate.AP > front[-1].AP:
            front.append(candidate)
    return front


def plot(candidates: list[Candidate], budget: Budget, path: Path) -> None:
    from matplotlib.figure import Figure

    def points(some: list[Candidate]) -> tuple[list[float], list[float]]:
        costs = [budget.in_units(getattr(each, budget.cost)) for each in some]
        return costs, [100 * each.AP for each in some]

    figure = Figure((7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    dots = axes.scatter(*points(candidates), 18, range(1, len(candidates) + 1), label="candidates")
    figure.colorbar(dots, label="order of scoring")
    front = pareto_front(candidates, budget.cost)
    axes.step(*points(front), where="post", color="tab:red", lw=1, label="Pareto front")
    chosen = [each for each in candidates if each.chosen]
    axes.plot(*points(chosen), "*", color="tab:red", markersize=14, label="chosen")
    axes.axvline(budget.amount, color="grey", linestyle="--", label="budget")
    axes.set(xlabel=budget.unit, ylabel="AP with inherited weights")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png")
