"""The search of the wide space: candidates cut from a detector, and short trials of the best."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from picodet.config import PicoDetConfig
from picodet.nas.candidates import Candidate, Role
from picodet.nas.child import Child, searchable
from picodet.nas.parts import Parts
from picodet.nas.pruned.climbing import explore
from picodet.nas.pruned.pruner import Pruner
from picodet.nas.pruned.rungs import cheapest
from picodet.nas.pruned.space import Shape, Space, name_of
from ppcommon.arrays import Size
from ppcommon.data.dataset import resized_objects
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.training.teacher import Teacher
from ppcommon.weights.checkpoint import Checkpoint

USUAL_CANDIDATES = 10
_FRONT = (0.7, 0.5)  # shares of the winner's cost, to show what a tighter budget would lose


def space_of(parts: Parts, base: PicoDetConfig, may_grow: bool = True) -> Space:
    """A size that the user gave is the largest. A count of parameters would not hold one back."""
    chosen = "size" in parts.stages.settings.config_changes()
    return Space.around(base, may_grow and not chosen and parts.costs.measure != "parameters")


def refuse_impossible(parts: Parts) -> None:
    space = space_of(parts, parts.base)
    pruner = Pruner(parts.job, parts.base, parts.costs, 0)
    smallest = space.child(_suited(parts, space, space.sizes()[-1]))
    parts.costs.refuse_under(pruner.least_cost(smallest), smallest)


def _suited(parts: Parts, space: Space, size: Size) -> Shape:
    samples = parts.job.training.samples
    return space.suited_to(resized_objects(samples, space.base.size, space.base.fit), size)


@dataclass(frozen=True)
class PrunedSearch:
    parts: Parts
    teacher: Checkpoint  # the trained starting model
    parent: Checkpoint  # that, or a supernet that was grown from it
    flattered: bool  # it has trained on the pictures that are set aside

    def finalists(self) -> list[Candidate]:
        """The best first. If that is the starting model, nothing cheaper was good enough."""
        parts, settings = self.parts, self.parts.stages.settings
        start = self._candidate("start", self.teacher, Child.of(self.teacher.config), role="start")
        limit, count = parts.costs.limit, settings.candidates or USUAL_CANDIDATES
        if settings.max_drop is not None:
            return [cheapest(self, start, settings.max_drop / 100, count)]
        chosen = self.worth_a_trial(self.parent, limit, count)
        if not chosen:
            raise UserError(f"No candidate fits {parts.costs.budget}. Raise the budget.")
        parts.stages.clock.begin("trials")
        ranked = self.tried(chosen)
        self._show_front(ranked[0])
        return ranked

    def cheaper(self, finalist: Candidate, limit: float) -> list[Candidate]:
        """For one that turned out slower than predicted."""
        name = f"{finalist.name}, cut to {limit:.6g}"
        return [self._candidate(name, self.weights_of(finalist), finalist.child, limit)]

    def weights_of(self, candidate: Candidate) -> Checkpoint:
        records = self.parts.records
        if candidate.trained_AP is None:
            return records.inherited(candidate)
        return self.parts.stages.after_trial(records.number_of(candidate))

    def worth_a_trial(self, parent: Checkpoint, limit: float, count: int) -> list[Candidate]:
        """Plain shrinking, and the two children of which most is expected."""
        children = sorted(self._children(parent, limit, count), key=lambda each: -each.expected_ap)
        return [*self._shrunk(limit), *children[: 2 if count > 2 else 1]]

    def _children(self, parent: Checkpoint, limit: float, count: int) -> list[Candidate]:
        parts, settings, children = self.parts, self.parts.stages.settings, []
        is_whole = parent is self.parent
        space = space_of(parts, searchable(parent.config), may_grow=is_whole)
        source = "" if is_whole else "further, "

        def fits(shape: Shape) -> bool:
            return self._pruner.least_cost(space.child(shape)) <= limit

        def score(shape: Shape) -> float | None:
            name = f"{source}within {limit:.6g}: {name_of(shape)}"
            if not parts.records.named(name) and not fits(shape):
                return None
            child = self._candidate(name, parent, space.child(shape), limit)
            if child.cost(parts.costs.measure) > limit:
                return None
            children.append(child)
            return child.expected_ap

        # Narrowing alone halves the cost. A deeper cut is shared with the input.
        is_shared = is_whole and parts.costs.measure != "parameters"
        share = math.sqrt(2 * limit / parts.costs.of_start) if is_shared else 1
        pixels = math.prod(space.base.size) * min(1, share)
        sizes = [size for size in space.sizes() if math.prod(size) <= pixels] or space.sizes()[-1:]
        if first := next(filter(fits, (_suited(parts, space, size) for size in sizes)), None):
            seed = settings.seed if settings.strategy == "random" else None
            explore(space, first, score, count, lambda: not parts.out_of_time(), seed)
        return children

    def _shrunk(self, limit: float) -> list[Candidate]:
        """The whole starting model, with the largest input that fits."""
        whole, costs = Child.of(self.teacher.config), self.parts.costs
        if costs.measure == "parameters" and limit < costs.of_start:
            return []
        most = math.prod(whole.size) * min(1, 1.1 * limit / costs.of_start)
        for size in space_of(self.parts, searchable(self.teacher.config)).sizes():
            child = replace(whole, size=size)
            if math.prod(size) <= most and costs.of(self._pruner.build(child)) <= limit:
                return [self._candidate(f"shrunk to {size}", self.teacher, child, role="shrunk")]
        return []

    def _show_front(self, best: Candidate) -> None:
        for share in _FRONT:
            limit = share * best.cost(self.parts.costs.measure)
            if not self.parts.out_of_time() and self._pruner.least_cost(best.child) <= limit:
                self.cheaper(best, limit)

    def tried(self, chosen: list[Candidate], later: int = 0) -> list[Candidate]:
        """The best first. Time is left for so many `later` trials."""
        tried = [self.trial(each, len(chosen) + later - n) for n, each in enumerate(chosen)]
        return sorted(tried, key=lambda each: -each.expected_ap)

    def trial(self, candidate: Candidate, among: int) -> Candidate:
        parts, records = self.parts, self.parts.records
        if candidate.trained_AP is not None:
            return candidate
        number, inherited = records.number_of(candidate), records.inherited(candidate)
        trained = parts.stages.trial(number, parts.job, inherited, self.teacher, among)
        model = Teacher.of(trained, parts.job.build).model
        ap = parts.stages.devices.from_writer(
            lambda: parts.scorer.ap(model, candidate.child.size), float
        )
        log.info("%2d  AP %.1f after a short training", number, 100 * ap)
        return records.amend(candidate, trained_AP=ap)

    def _candidate(
        self,
        name: str,
        parent: Checkpoint,
        child: Child,
        limit: float = math.inf,
        role: Role = "child",
    ) -> Candidate:
        """A resumed search asks the same questions again, and finds the stored answers."""
        parts = self.parts
        if stored := parts.records.named(name):
            return stored

        def make() -> tuple[Candidate, Checkpoint]:
            model = self._pruner.pruned(parent, child, limit)
            ap, figures = parts.scorer.ap(model, child.size), parts.costs.figures(model)
            card = replace(parts.job.card, size=child.size)
            whole = self._whole_ap(child.size) if role == "child" else ap
            made = Candidate(
                Child.of(model.config), ap, *figures, whole_AP=whole, role=role, name=name
            )
            return made, Checkpoint(card, model.config, model.arrays())

        made = parts.records.made(make)
        cheaper = parts.costs.of_start / made.cost(parts.costs.measure)
        log.info(
            "%2d  AP %.1f, and %.1f expected, at %.2fx: %s",
            *(len(parts.records.all), 100 * made.AP, 100 * made.expected_ap, cheaper, made.child),
        )
        return made

    def _whole_ap(self, size: Size) -> float | None:
        if same := [each for each in self.parts.records.all if each.child.size == size]:
            return same[0].whole_AP
        model = Teacher.of(self.teacher, self.parts.job.build).model
        return self.parts.scorer.ap(model, size)

    @cached_property
    def _pruner(self) -> Pruner:
        parts = self.parts
        return Pruner(parts.job, parts.base, parts.costs, parts.stages.settings.seed)
