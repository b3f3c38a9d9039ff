"""A search's stages up to the choice of its winner, in either space."""

from collections.abc import Callable
from typing import Protocol

from picodet.nas.candidates import Candidate
from picodet.nas.latency.finalists import Timer, first_that_fits
from picodet.nas.latency.table import LatencyTable
from picodet.nas.parts import Parts
from picodet.nas.pruned.method import PrunedSearch, refuse_impossible
from picodet.nas.setting_aside import has_seen
from picodet.nas.stages import in_classes_of
from ppcommon.weights.checkpoint import Checkpoint


class Method(Protocol):
    @property
    def teacher(self) -> Checkpoint | None:
        """The trained starting model, or a supernet's largest child."""

    def finalists(self) -> list[Candidate]: ...

    def cheaper(self, finalist: Candidate, limit: float, /) -> list[Candidate]: ...

    def weights_of(self, candidate: Candidate) -> Checkpoint: ...


def stages_of(parts: Parts) -> list[str]:
    settings = parts.stages.settings
    has = {
        "detector": parts.stages.needs_detector(parts.job),
        "supernet": settings.has_supernet,
        "candidates": True,
        "trials": settings.space == "wide" and settings.max_drop is None,
        "rungs": settings.max_drop is not None,
    }
    return [stage for stage in has if has[stage]]


def prepared(parts: Parts, before_training: Callable[[], None]) -> Method:
    """Trains what the children inherit from, unless the budget is one that nothing fits."""
    if parts.stages.settings.has_supernet:
        return _with_supernet(parts, before_training)
    refuse_impossible(parts)
    before_training()
    return _pruning(parts, _detector(parts, "candidates.json"))


def _pruning(parts: Parts, start: Checkpoint | None, parent: Checkpoint | None = None) -> Method:
    assert start is not None
    teacher = in_classes_of(parts.job, start)
    return PrunedSearch(
        parts, teacher, parent or teacher, has_seen(start, parts.job, choosing=True)
    )


def _with_supernet(parts: Parts, before_training: Callable[[], None]) -> Method:
    """These alone need PaddleSlim and pymoo."""
    from picodet.nas.supernet.layout import Layout
    from picodet.nas.supernet.method import SupernetSearch, affordable
    from picodet.nas.supernet.space import Space
    from picodet.nas.supernet.training import trained_supernet

    layout = Layout(Space.around(parts.base), len(parts.job.card.classes))
    is_wide = parts.stages.settings.space == "wide"
    if is_wide:
        refuse_impossible(parts)
    else:
        affordable(layout, parts.costs)
    before_training()
    start = _detector(parts, "supernet")
    trained = trained_supernet(parts, layout, start)
    return _pruning(parts, start, trained) if is_wide else SupernetSearch(parts, layout, trained)


def _detector(parts: Parts, sequel: str) -> Checkpoint | None:
    job, stages = parts.job, parts.stages
    return stages.detector(job, sequel) if stages.needs_detector(job) else job.start


def chosen(parts: Parts, method: Method, table: LatencyTable | None) -> Candidate:
    if winner := parts.records.winner:
        parts.stages.clock.skip("candidates", "trials", "rungs")
        return winner
    parts.stages.clock.begin("candidates")
    finalists = method.finalists()
    winner, settings = finalists[0], parts.stages.settings
    if table and winner.role != "start":
        is_held = parts.costs.measure == "ms" and (settings.budget or settings.max_drop is None)
        limit = parts.costs.limit if is_held else float("inf")
        winner = first_that_fits(finalists, limit, Timer(parts, table), method.cheaper)
    return parts.records.amend(winner, chosen=True)
