"""Setting up a training run from its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import paddle

from ppcommon.config_files import write_config
from ppcommon.data.loader import Loader, epoch_length
from ppcommon.data.symmetry import with_symmetries
from ppcommon.evaluation.detecting import looks_at
from ppcommon.family import Family
from ppcommon.options import checked
from ppcommon.progress import log
from ppcommon.threads import cores
from ppcommon.training.budget import Budget
from ppcommon.training.devices import Devices, compute_threads, join_devices
from ppcommon.training.history import Callback, Run
from ppcommon.training.job import Job
from ppcommon.training.kept_classes import with_kept_classes
from ppcommon.training.likeness import likenesses
from ppcommon.training.plan import Plan, make_plan
from ppcommon.training.run_folder import RunFolder, open_run
from ppcommon.training.settings import TrainSettings, refuse_changes, resumed_settings
from ppcommon.training.stepper import Stepper
from ppcommon.training.taught import read_teacher, stored_teacher, with_teacher
from ppcommon.training.trainer import Trainer, TrainerState
from ppcommon.versions import exactly
from ppcommon.weights.checkpoint import Checkpoint, read_checkpoint, save_checkpoint
from ppcommon.weights.starting import start_from

# Given the settings, and the last checkpoint of a run that resumes.
JobMaker = Callable[[TrainSettings, Checkpoint | None], Job]


def train(
    family: Family,
    make_job: JobMaker,
    options: Mapping[str, Any],
    command: str = "train",
    callbacks: Sequence[Callback] = (),
) -> Run:
    settings = checked(TrainSettings, options)
    budget = Budget(settings.minutes)  # reading the data counts too
    devices = join_devices(settings.device)
    with open_run(command, "last.safetensors", settings.out, settings.resume, devices) as folder:
        last = None
        if settings.resume and folder.last.exists():
            last = read_checkpoint(folder.last, family, with_trainer=True)
            stored = exactly(last.trainer_state, TrainerState, folder.last).settings
            settings = resumed_settings(TrainSettings, options, asdict(stored))
        job = make_job(settings, last)
        if last:  # its optimiser's state fits its own recipe, and today's default may be another
            job = replace(job, config=last.config)
        if settings.keep:
            start = stored_teacher(folder.teacher, family) if last else job.start
            job = with_kept_classes(job, settings.keep, start)
        if settings.teacher:
            stored_source = last and stored_teacher(folder.teacher, family)
            job = with_teacher(job, stored_source or read_teacher(str(settings.teacher), family))
        trainer = _set_up(job, settings, devices, folder, last, budget)
        with compute_threads(trainer.threads):
            trainer.run(settings.patience, callbacks)
    best, epochs = trainer.history.best(), trainer.history.epochs
    assert best is not None  # every way out of the epochs follows an evaluation
    scores = best.ap or 0.0, best.ap50 or 0.0
    return Run(folder.path, folder.best, folder.last, *scores, epochs, settings, devices.writes)


def plan_for(job: Job, settings: TrainSettings, devices: Devices) -> Plan:
    recipe = getattr(job.config, settings.recipe)
    if settings.keep:  # BatchNorm's statistics would become those of the new pictures alone
        recipe = replace(recipe, frozen_norm=True)
    return make_plan(
        recipe,
        epoch_length(job.windows(), job.backgrounds),
        looks_at(job.validation.samples, job.card),
        epochs=settings.epochs,
        batch=settings.batch,
        accumulate=settings.accumulate,
        devices=devices.count,
        from_scratch=job.weights == "none",
    )


def threads_for(settings: TrainSettings, devices: Devices) -> int:
    return settings.threads or max(1, cores() // devices.on_this_machine)


def _set_up(
    job: Job,
    settings: TrainSettings,
    devices: Devices,
    folder: RunFolder,
    last: Checkpoint | None,
    budget: Budget,
) -> Trainer:
    plan, classes = plan_for(job, settings, devices), job.card.classes
    shape = job.outline() | {"total batch": plan.total_batch}
    if last:
        refuse_changes({"backgrounds": None} | last.trainer_state["shape"], shape, folder.path)

    threads = threads_for(settings, devices)
    alike = likenesses(job, threads) if settings.recipe == "finetune" else {}
    paddle.seed(settings.seed)
    model, averaged = (job.build(job.config, len(classes)) for _ in range(2))
    if settings.recipe == "finetune":
        model.soften_start()
    if job.start:
        start_from(model, classes, job.start, job.weights, alike)
    stepper = Stepper(
        model, averaged, job.objective(model), plan, devices, settings.amp and devices.gpu
    )
    loader = Loader(
        job.windows(),
        with_symmetries(plan.recipe.augment, job.training.samples),
        job.drawn or job.config.size,
        plan.batch,
        settings.seed,
        _workers(settings, devices, threads),
        devices.rank,
        devices.count,
        plan.accumulate,
        settings.cache * 2**20,
        job.config.fit,
        job.config.tile,
        job.backgrounds,
    )
    notes = {"settings": asdict(settings) | {"weights": job.weights}, "shape": shape}
    trainer = Trainer(
        stepper,
        loader,
        job.scored(),
        job.card,
        job.config,
        folder,
        threads,
        notes,
        budget,
        job.threshold,
    )
    if last:
        trainer.resume(last)
        log.info("Resuming after epoch %d.", len(trainer.history.epochs))
    elif devices.writes:
        write_config(job.config, folder.path / "config.yml")
        if job.teacher:
            save_checkpoint(job.teacher, folder.teacher)
    _announce(job, plan, folder)
    return trainer


def _workers(settings: TrainSettings, devices: Devices, threads: int) -> int:
    if settings.workers is not None:
        return settings.workers
    # A CPU needs about one loader thread for every eight that train; a GPU takes all it can get.
    return min(threads, 8) if devices.gpu else (threads + 6) // 8


def _several(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _announce(job: Job, plan: Plan, folder: RunFolder) -> None:
    if job.backgrounds:
        log.info("%d backgrounds are mixed in.", len(job.backgrounds))
    pictures = len(job.training.samples), len(job.scored().samples)
    log.info(
        "Training %s on %d pictures, scored on %d ('%s'), into %s.\n"
        "%s of %s; batch %d; %s at rate %.3g after %s of warm-up.",
        *(job.card.model, *pictures, job.validation.name, folder.path),
        *(_several(plan.epochs, "epoch"), _several(plan.steps_per_epoch, "step"), plan.total_batch),
        *(plan.recipe.optimiser, plan.peak_rate, _several(plan.warmup_steps, "step")),
    )
