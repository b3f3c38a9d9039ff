"""A search from start to end: the starting model, the candidates, the winner and its export."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from picodet.family import FAMILY
from picodet.nas.budget import TIMES
from picodet.nas.candidates import Candidate, Records
from picodet.nas.child import searchable
from picodet.nas.choosing import chosen, prepared, stages_of
from picodet.nas.clock import Clock
from picodet.nas.costs import Costs
from picodet.nas.latency.fitting import fitted_prices
from picodet.nas.latency.probes import measure_here
from picodet.nas.latency.table import TABLE, LatencyTable
from picodet.nas.parts import Parts
from picodet.nas.report import Report
from picodet.nas.setting_aside import with_choosing_pictures
from picodet.nas.settings import USUAL_TARGET, SearchSettings
from picodet.nas.stages import Stages
from ppcommon.config_files import write_config
from ppcommon.data.sets import Paths
from ppcommon.errors import UserError
from ppcommon.evaluation.job import evaluate_split
from ppcommon.export.job import export
from ppcommon.export.options import ExportOptions
from ppcommon.export.prices import Prices
from ppcommon.export.targets import target_for
from ppcommon.files import atomic, check_outputs, write_json
from ppcommon.inference.loading import Loaded, from_checkpoint
from ppcommon.options import checked
from ppcommon.progress import log
from ppcommon.runtime.origin import Origin
from ppcommon.text import read_json
from ppcommon.training.devices import Devices, compute_threads, join_devices
from ppcommon.training.history import Run
from ppcommon.training.job import Job, detection_job
from ppcommon.training.run import threads_for
from ppcommon.training.run_folder import RunFiles, open_run
from ppcommon.training.settings import refuse_changes, resumed_settings
from ppcommon.training.taught import read_teacher, refuse_unable, stored_teacher
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint

_SETTINGS, _TEACHER = "search.json", "teacher.safetensors"
_FILES = RunFiles(
    at_start=("data.json", _TEACHER),
    later=(
        "candidates.json",
        "candidates.png",
        "candidates/*.safetensors",
        "best.yml",
        "best.safetensors",
        "export/model.*",
        "finalists/probes.json",
        "finalists/*/model.*",
    ),
)


@dataclass(frozen=True)
class Found:
    """A finished search."""

    run: Run  # the winner's fine-tuning; its AP is on pictures that had no say in the choice
    config: Path
    winner: Candidate
    candidates: list[Candidate]
    start_ap: float | None  # the trained starting model's, on those pictures
    export: Path | None  # for the target
    report: Report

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
            settings = resumed_settings(SearchSettings, options, _stored_settings(folder.path))
        with compute_threads(threads_for(settings, devices)):
            return _Search(settings, devices, folder.path).run(data)


def _stored_settings(folder: Path) -> dict[str, Any]:
    stored = read_json(folder / _SETTINGS, dict)
    if "target" not in stored and stored.get("space") == "wide":
        raise UserError(
            f"The search in {folder} is of version 0.1.0's wide space, and cannot go on. "
            "Its checkpoints still open, and one can start a new search, as --weights."
        )
    return stored


@dataclass(frozen=True)
class _Search:
    settings: SearchSettings
    devices: Devices
    folder: Path

    def run(self, data: Paths) -> Found:
        settings, clock = self.settings, Clock(self.settings.minutes)
        self._refuse_options()
        is_wide = settings.space == "wide"
        job = detection_job(FAMILY, data, settings, None, is_wide, self._begun())
        if job.config.tile:
            raise UserError("A model that looks in tiles cannot be searched from.")
        teacher = self._teacher()
        if teacher:
            refuse_unable(teacher, job.card.classes)
            job = replace(job.having_seen(teacher.card.origin), teacher=teacher)
        table = self._latency_table(job)
        stages = Stages(settings, self.devices, self.folder, clock, teacher)
        choosing = with_choosing_pictures(job, settings.seed, teacher)
        costs = self._costs(job, table)
        parts = Parts(choosing, costs, stages, Records(self.folder, self.devices))
        clock.plan([*stages_of(parts), "finetune", "export"])
        method = prepared(parts, before_training=lambda: self._begin(job, table))
        winner = chosen(parts, method, table)
        run = self._finished(job, stages, winner, method.weights_of(winner), method.teacher)

        limit = None if settings.max_drop is not None and not settings.budget else costs.limit
        report = Report(parts.records.all, costs.measure, *costs.unit, costs.of_start, limit)
        config, start_ap, exported = self.folder / "best.yml", None, None
        if self.devices.writes:
            clock.begin("export")
            report.plot(self.folder / "candidates.png")
            write_config(winner.child.config(parts.base), config)
            start_ap = self._scores(job, method.teacher)[0] if is_wide and method.teacher else None
            exported = self._exported(run.best, costs.target) if self._exports else None
        return Found(run, config, winner, parts.records.all, start_ap, exported, report)

    @property
    def _exports(self) -> bool:
        """A budget in FLOPs, parameters or a device's time does not say where the model is to run."""
        settings = self.settings
        return bool(settings.target or (settings.spending.unit == TIMES and not settings.latency))

    def _refuse_options(self) -> None:
        settings = self.settings
        settings.refuse_input_choices("search")
        if settings.keep:
            raise UserError("`search` does not take --keep. Only `train` does.")
        if settings.max_drop is not None and settings.space == "paper":
            raise UserError("--max-drop needs the wide space. Give --space paper a --budget.")
        if self._exports:  # says so now if its converter is not installed
            prices = Prices.shipped(settings.target or USUAL_TARGET)
            target_for(prices.format, _export_options(prices))

    def _teacher(self) -> Checkpoint | None:
        if not self.settings.teacher:
            return None
        if (self.folder / _SETTINGS).exists():
            return stored_teacher(self.folder / _TEACHER, FAMILY)
        return read_teacher(str(self.settings.teacher), FAMILY)

    def _costs(self, job: Job, table: LatencyTable | None) -> Costs:
        base, classes = searchable(job.config), len(job.card.classes)
        target = Prices.shipped(self.settings.target or USUAL_TARGET)
        board = fitted_prices(table, base, classes) if table else None
        return Costs(self.settings.spending, job.build(base, classes), target, board)

    def _finished(
        self,
        job: Job,
        stages: Stages,
        winner: Candidate,
        weights: Checkpoint,
        teacher: Checkpoint | None,
    ) -> Run:
        best = self.folder / "best.safetensors"
        if winner.role == "start":
            log.warning(
                "No cheaper model%s came within %g AP, so the starting model is kept.",
                *(
                    f" within {self.settings.budget}" * bool(self.settings.budget),
                    self.settings.max_drop,
                ),
            )
            stages.clock.drop("finetune")
            assert teacher is not None
            if self.devices.writes:
                save_checkpoint(teacher, best)
            scores = self._scores(job, teacher)
            return Run(self.folder, best, best, *scores, [], self.settings, self.devices.writes)
        log.info("Chosen: %s.", winner.child)
        # Over a whole run, a pruned model gains nothing from its parent, which adds half the time.
        run = stages.finetune(job, weights, teacher if self.settings.space == "paper" else None)
        if self.devices.writes:
            with atomic(best) as scratch:
                shutil.copyfile(run.best, scratch)
        return replace(run, folder=self.folder, best=best)

    def _loaded(self, checkpoint: Checkpoint) -> Loaded:
        threads = threads_for(self.settings, self.devices)
        return from_checkpoint(FAMILY, checkpoint, self.folder, threads, self.settings.device)

    def _scores(self, job: Job, checkpoint: Checkpoint) -> tuple[float, float]:
        loaded = self._loaded(checkpoint)
        found = evaluate_split(loaded.pipeline, job.scored(), loaded.threads)
        return found.ap, found.ap50

    def _exported(self, best: Path, prices: Prices) -> Path:
        loaded, options = self._loaded(read_checkpoint(best, FAMILY)), _export_options(prices)
        try:
            return export(loaded, prices.format, self.folder / "export", None, options)
        except UserError as error:
            raise UserError(f"The winner is in {best}, but was not exported. {error}") from None

    def _begun(self) -> Origin | None:
        """A search that resumes sets aside the pictures that its first stage did."""
        names = "detector/last", "supernet/last", "candidates/1"
        paths = (self.folder / f"{name}.safetensors" for name in names)
        path = next((each for each in paths if each.exists()), None)
        return read_checkpoint(path, FAMILY).card.origin if path else None

    def _begin(self, job: Job, table: LatencyTable | None) -> None:
        """Record what a resumed search must find unchanged."""
        if self.devices.gather((self.folder / _SETTINGS).exists())[0]:
            refuse_changes(read_json(self.folder / "data.json", dict), job.outline(), self.folder)
        elif self.devices.writes:
            kept = self.folder / "latency.json"  # which may be the very file that was given
            if table and not (kept.exists() and kept.samefile(self.settings.latency or ".")):
                TABLE.write(kept, table)
            if job.teacher:
                save_checkpoint(job.teacher, self.folder / _TEACHER)
            write_json(self.folder / "data.json", job.outline())
        if self.devices.writes:
            write_json(self.folder / _SETTINGS, asdict(self.settings))
        self.devices.gather(None)  # waits for the writer
        if not all(self.devices.gather((self.folder / _SETTINGS).exists())):
            raise UserError(
                f"A search needs an --out that every machine shares, unlike {self.folder}."
            )

    def _latency_table(self, job: Job) -> LatencyTable | None:
        kept, settings = self.folder / "latency.json", self.settings
        if not settings.latency and settings.spending.unit != "ms":
            return None
        if (self.folder / _SETTINGS).exists() and kept.exists():
            return TABLE.read(kept)
        if settings.latency:
            return TABLE.read(Path(settings.latency))
        check_outputs([kept])
        model = searchable(job.config), len(job.card.classes)
        return self.devices.from_writer(lambda: measure_here(*model, settings.space), LatencyTable)


def _export_options(prices: Prices) -> ExportOptions:
    """As it was priced."""
    return ExportOptions(prices.precision, decode="library")  # type: ignore[arg-type]
