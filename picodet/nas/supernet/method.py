"""The search of the paper's space: evolution among a supernet's children."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from picodet.nas.candidates import Candidate
from picodet.nas.child import Child
from picodet.nas.costs import Costs
from picodet.nas.parts import Parts
from picodet.nas.scoring import Scorer
from picodet.nas.supernet.evolution import Affordable, explore
from picodet.nas.supernet.layout import Layout
from picodet.nas.supernet.network import Supernet
from ppcommon.arrays import Array
from ppcommon.config import Augment
from ppcommon.data.loader import Loader
from ppcommon.progress import bar, log
from ppcommon.weights.checkpoint import Checkpoint

USUAL_CANDIDATES = 96
_FINALISTS = 4
_MOST_PICTURES = 64  # that each candidate is first scored on
_RESCORED = 8  # the best of those, on all that are set aside
_BATCH, _CALIBRATION_BATCHES = 16, 3
_AS_THEY_ARE = Augment(distort=False, crop=0.0, flip=False, size_range=(0, 0))


def affordable(layout: Layout, costs: Costs) -> Affordable:
    """Building each child would be too slow, so what lies between the layers costs a constant."""

    def layers(child: Child) -> float:
        return sum(costs.of_layer(*each) for each in layout.convolutions(child))

    space = layout.space
    rest = costs.of(layout.build(space.largest)) - layers(space.largest)
    least = max(layers(space.smallest) + rest, costs.of(layout.build(space.smallest)))
    costs.refuse_under(least, space.smallest)
    return Affordable(space, lambda child: layers(child) + rest, costs.limit)


@dataclass(frozen=True)
class SupernetSearch:
    parts: Parts
    layout: Layout
    trained: Checkpoint

    @property
    def teacher(self) -> Checkpoint | None:
        """The largest child, but the paper trains its winner on the labels alone."""
        return None if self.parts.stages.settings.recipe == "paper" else self.trained

    def finalists(self) -> list[Candidate]:
        """The best first."""
        parts, settings = self.parts, self.parts.stages.settings
        count = settings.candidates or USUAL_CANDIDATES
        with bar("candidates", count, initial=len(parts.records.all), unit="model") as progress:

            def score(children: list[Child]) -> list[float] | None:
                aps = self._aps(children)
                progress.update(len(parts.records.all) - progress.n)
                return aps

            allowed = affordable(self.layout, parts.costs)
            explore(allowed, score, count, settings.seed, settings.strategy)
        best = self._best(parts.costs.limit)
        if not best:  # they were priced without being built
            self._add([self.layout.space.smallest])
            best = self._best(parts.costs.limit)
        if len(parts.job.validation.samples) > _MOST_PICTURES and not parts.out_of_time():
            aps = self._shared([each.child for each in best[:_RESCORED]], parts.scorer)
            best = [each for _, each in sorted(zip(aps, best, strict=False), key=lambda p: -p[0])]
        return best[:_FINALISTS]

    def cheaper(self, _: Candidate, limit: float) -> list[Candidate]:
        """For a finalist that turned out slower than predicted."""
        return self._best(limit)[:_FINALISTS]

    def weights_of(self, candidate: Candidate) -> Checkpoint:
        self._become(candidate.child)
        config = candidate.child.config(self.parts.base)
        return Checkpoint(self.parts.job.card, config, self._supernet.weights())

    def _best(self, limit: float) -> list[Candidate]:
        measure = self.parts.costs.measure
        within = [each for each in self.parts.records.all if each.cost(measure) <= limit]
        return sorted(within, key=lambda each: (-each.AP, each.cost(measure)))

    def _aps(self, children: list[Child]) -> list[float] | None:
        """A resumed search asks the same questions again, and finds the stored answers."""
        parts, records, together = self.parts, self.parts.records, self.parts.stages.devices.count
        known = {each.child: each.AP for each in records.all}
        new = [child for child in dict.fromkeys(children) if child not in known]
        for start in range(0, len(new), together):
            if known and parts.out_of_time():
                return None
            self._add(new[start : start + together])
            known = {each.child: each.AP for each in records.all}
        log.info("%d scored; best AP %.1f", len(known), 100 * max(known.values()))
        return [known[child] for child in children]

    def _add(self, children: list[Child]) -> None:
        for child, ap in zip(children, self._shared(children, self._quick_scorer), strict=True):
            figures = self.parts.costs.figures(self.layout.build(child))
            self.parts.records.add(Candidate(child, ap, *figures))

    def _shared(self, children: list[Child], scorer: Scorer) -> list[float]:
        """Their APs, each found by one of the processes."""
        devices, own = self.parts.stages.devices, []
        for child in children[devices.rank :: devices.count]:
            self._become(child)
            own.append(scorer.ap(self._supernet.model, child.size))
        shares = devices.gather(own)
        return [shares[n % devices.count][n // devices.count] for n in range(len(children))]

    def _become(self, child: Child) -> None:
        self._supernet.select(child)
        self._supernet.recalibrate(self._calibration)

    @cached_property
    def _quick_scorer(self) -> Scorer:
        job = self.parts.job
        samples = sorted(job.validation.samples, key=lambda sample: not len(sample.objects))
        labelled = sum(len(sample.objects) > 0 for sample in samples)
        few = samples[:: max(1, labelled // _MOST_PICTURES)][:_MOST_PICTURES]
        return Scorer(job.card, replace(job.validation, samples=few), self.parts.scorer.threads, 1)

    @cached_property
    def _supernet(self) -> Supernet:
        model = self.layout.build(self.layout.space.largest)
        model.assign(self.trained.weights, "The supernet's checkpoint")
        return Supernet(model, self.layout)

    @cached_property
    def _calibration(self) -> list[Array]:
        job = self.parts.job
        loader = Loader(job.training.samples, _AS_THEY_ARE, job.card.size, _BATCH, fit=job.card.fit)
        return [batch.images for batch in islice(loader.epoch(0), _CALIBRATION_BATCHES)]
