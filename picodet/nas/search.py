"""A search from start to end: supernet, candidates, winner."""

import math
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from picodet.family import FAMILY
from picodet.nas.budget import Budget
from picodet.nas.candidates import CANDIDATES, Candidate, plot
from picodet.nas.evolution import Affordable, explore
from picodet.nas.latency.costs import Costs, measure_here
from picodet.nas.latency.table import TABLE, LatencyTable
from picodet.nas.scoring import Scorer
from picodet.nas.settings import SearchSettings
from picodet.nas.space import Child, Space
from picodet.nas.stages import TIME_SHARES, Stages
from picodet.nas.supernet.layout import Layout
from ppcommon.config_files import write_config
from ppcommon.data.sets import Paths
from ppcommon.errors import UserError
from ppcommon.files import atomic, check_outputs, write_json
from ppcommon.options import checked
from ppcommon.progress import bar, log
from ppcommon.runtime.origin import Origin
from ppcommon.text import read_json
from ppcommon.training.devices import Devices, compute_threads, join_devices
from ppcommon.training.history import Run
from ppcommon.training.job import Job, detection_job
from ppcommon.training.run import threads_for
from ppcommon.training.run_folder import RunFiles, open_run
from ppcommon.training.settings import refuse_changes, resumed_settings
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint

_SETTINGS = "search.json"
_FILES = RunFiles(
    at_start=("data.json",),
    later=(
        "candidates.json",
        "candidates.png",
        "best.yml",
        "best.safetensors",
        "finalists/probes.json",
        "finalists/*/model.*",
    ),
)
_CHOOSING_SHARE, _MOST_CHOOSING = 0.2, 500  # of the training pictures
_FINALISTS = 4


@dataclass(frozen=True)
class Found:
    """A finished search."""

    run: Run  # the winner's fine-tuning; its AP is on pictures that had no say in the choice
    config: Path
    winner: Candidate
    candidates: list[Candidate]

    def __repr__(self) -> str:
        return f"Found({self.winner.child}, candidates={len(self.candidates)}, run={self.run})"

    @property
    def best(self) -> Path:
        return self.run.best


def search(data: Paths, options: Mapping[str, Any]) -> Found:
    settings = checked(SearchSettings, options)
    devices = join_devices(settings.device)
    with open_run("search", _SETTINGS, settings.out, settings.resume, devices, _FILES) as folder:
        if settings.resume and (folder.path / _SETTINGS).exists():
            stored = read_json(folder.path / _SETTINGS, dict)
            settings = resumed_settings(SearchSettings, options, stored)
        with compute_threads(threads_for(settings, devices)):
            return _Search(settings, devices, folder.path).run(data)


@dataclass(frozen=True)
class _Search:
    settings: SearchSettings
    devices: Devices
    folder: Path

    def run(self, data: Paths) -> Found:
        settings, budget = self.settings, Budget.parse(self.settings.budget or "")
        settings.refuse_input_choices("search")
        if settings.keep:
            raise UserError("`search` does not take --keep. Only `train` does.")
        job = detection_job(FAMILY, data, settings, None, choose_input=False, begun=self._begun())
        if job.config.tile:
            raise UserError("A model that looks in tiles cannot be searched from.")
        layout = Layout(Space.around(job.config, settings.space), len(job.card.classes))
        costs = Costs(layout, budget, self._latency_table(layout, budget))
        costs.refuse_impossible()
        self._begin(job, costs)
        choosing = with_choosing_pictures(job, settings.seed)

        stages = Stages(settings, layout, self.devices, self.folder)
        start = self._once("detector", "supernet", "best", lambda: stages.detector(choosing))
        trained = self._once(
            "supernet", "candidates.json", "last", lambda: stages.supernet(choosing, start)
        )
        assert trained is not None
        scorer = Scorer(choosing, layout, trained, threads_for(settings, self.devices))
        candidates = self._stored_candidates()
        if not any(each.chosen for each in candidates):
            candidates = self._with_winner(self._explore(scorer, costs, candidates), costs)
            self._store(candidates)
        winner = next(each for each in candidates if each.chosen)
        log.info("Chosen: %s.", winner.child)

        run = stages.finetune(job, scorer.extract(winner.child))
        best, config = self.folder / "best.safetensors", self.folder / "best.yml"
        if self.devices.writes:
            plot(candidates, budget, self.folder / "candidates.png")
            write_config(layout.space.config(winner.child), config)
            with atomic(best) as scratch:
                shutil.copyfile(run.best, scratch)
        return Found(replace(run, folder=self.folder, best=best), config, winner, candidates)

    def _begun(self) -> Origin | None:
        """A search that resumes sets aside the pictures that its first stage did."""
        paths = (self.folder / stage / "last.safetensors" for stage in ("detector", "supernet"))
        path = next((each for each in paths if each.exists()), None)
        return read_checkpoint(path, FAMILY).card.origin if path else None

    def _begin(self, job: Job, costs: Costs) -> None:
        """Record what a resumed search must find unchanged."""
        if self.devices.gather((self.folder / _SETTINGS).exists())[0]:
            refuse_changes(read_json(self.folder / "data.json", dict), job.outline(), self.folder)
        elif self.devices.writes:
            kept = self.folder / "latency.json"  # which may be the very file that was given
            if costs.table and not (kept.exists() and kept.samefile(self.settings.latency or ".")):
                TABLE.write(kept, costs.table)
            write_json(self.folder / "data.json", job.outline())
        if self.devices.writes:
            write_json(self.folder / _SETTINGS, asdict(self.settings))
        self.devices.gather(None)  # waits for the writer
        if not all(self.devices.gather((self.folder / _SETTINGS).exists())):
            raise UserError(
                f"A search needs an --out that every machine shares, unlike {self.folder}."
            )

    def _once(
        self, stage: str, sequel: str, result: str, train: Callable[[], Checkpoint | None]
    ) -> Checkpoint | None:
        """A stage that a time limit cut short must not go on once its sequel has built on it."""
        path = self.folder / stage / f"{result}.safetensors"
        if self.devices.gather((self.folder / sequel).exists() and path.exists())[0]:
            return read_checkpoint(path, FAMILY)
        return train()

    def _latency_table(self, layout: Layout, budget: Budget) -> LatencyTable | None:
        kept = self.folder / "latency.json"
        wanted = self.settings.latency or budget.cost == "ms"
        if wanted and (self.folder / _SETTINGS).exists() and kept.exists():
            return TABLE.read(kept)
        if self.settings.latency:
            return TABLE.read(Path(self.settings.latency))
        if budget.cost != "ms":
            return None
        check_outputs([kept])
        return self.devices.from_writer(lambda: measure_here(layout), LatencyTable)

    def _stored_candidates(self) -> list[Candidate]:
        path = self.folder / "candidates.json"
        return self.devices.from_writer(
            lambda: CANDIDATES.read(path) if path.exists() else [], list[Candidate]
        )

    def _explore(self, scorer: Scorer, costs: Costs, stored: list[Candidate]) -> list[Candidate]:
        """A resumed search asks the same questions again, and finds the stored answers."""
        settings, devices = self.settings, self.devices
        known = {each.child: each for each in stored}
        deadline = time.monotonic() + 60 * TIME_SHARES["candidates"] * (
            settings.minutes or math.inf
        )
        log.info(
            "Scoring %d candidates on %d pictures.",
            settings.candidates,
            len(scorer.job.validation.samples),
        )

        def score(children: list[Child]) -> list[float] | None:
            new = [child for child in dict.fromkeys(children) if child not in known]
            for start in range(0, len(new), devices.count):
                if known and any(devices.gather(time.monotonic() > deadline)):
                    return None
                group = new[start : start + devices.count]
                aps = devices.gather(scorer.ap(group[devices.rank % len(group)]))
                known.update({c: costs.candidate(c, ap) for c, ap in zip(group, aps, strict=False)})
                self._store(list(known.values()))
                progress.update(len(group))
            log.info("%d scored; best AP %.1f", len(known), 100 * max(c.AP for c in known.values()))
            return [known[child].AP for child in children]

        allowed = Affordable(scorer.space, costs, costs.budget.limit)
        with bar("candidates", settings.candidates, initial=len(known), unit="model") as progress:
            explore(allowed, score, settings.candidates, settings.seed, settings.strategy)
        return list(known.values())

    def _with_winner(self, candidates: list[Candidate], costs: Costs) -> list[Candidate]:
        """The best candidate that timing does not show to be over the budget."""
        ranked = sorted(candidates, key=lambda each: (-each.AP, costs(each.child)))
        limit = costs.budget.limit if costs.budget.cost == "ms" else math.inf
        finalists: list[Candidate] = []
        while ranked:
            finalists += self._timed(ranked[:_FINALISTS], costs)
            winner = min(finalists, key=lambda each: max(each.measured_ms or 0.0, limit))
            if not winner.measured_ms or winner.measured_ms <= limit:
                break
            # The rest are likely to be mispredicted by as much.
            room = limit * costs(winner.child) / winner.measured_ms
            ranked = [each for each in ranked[_FINALISTS:] if costs(each.child) <= room]
        else:
            raise UserError(
                f"No candidate fits {costs.budget} when timed; the fastest took {winner.measured_ms} ms. "
                "If the machine was busy, --resume times them again. Otherwise raise the budget."
            )
        marked = {each.child: replace(each, chosen=each is winner) for each in finalists}
        return [marked.get(each.child, each) for each in candidates]

    def _timed(self, finalists: list[Candidate], costs: Costs) -> list[Candidate]:
        if not costs.table:
            return finalists
        timing = partial(costs.timed, finalists, self.folder / "finalists")
        return self.devices.from_writer(timing, list[Candidate])

    def _store(self, candidates: list[Candidate]) -> None:
        if self.devices.writes:
            CANDIDATES.write(self.folder / "candidates.json", candidates)


def with_choosing_pictures(job: Job, seed: int) -> Job:
    """The same job on a part of its training pictures, and scored on the rest of them."""
    samples = job.training.samples
    ranked = [samples[index] for index in np.random.default_rng(seed).permutation(len(samples))]
    count = min(_MOST_CHOOSING, round(_CHOOSING_SHARE * len(samples)))
    training, choosing = job.training.cut(ranked, count)
    return replace(job, training=training, validation=replace(choosing, name="choosing"))
