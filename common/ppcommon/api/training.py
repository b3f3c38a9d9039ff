"""Setting up a training run from its settings."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import paddle

from ppcommon.api.options import checked
from ppcommon.api.settings import TrainSettings, resumed_settings
from ppcommon.api.splits import training_splits
from ppcommon.config import Config
from ppcommon.config_files import changed, write_config
from ppcommon.data.check import announce, check
from ppcommon.data.dataset import Dataset, Split, resized_objects
from ppcommon.data.loader import Loader
from ppcommon.data.reading import read_dataset
from ppcommon.engine.checkpoint import Checkpoint, read_checkpoint
from ppcommon.engine.devices import Devices, compute_threads, join_devices
from ppcommon.engine.history import Epoch
from ppcommon.engine.plan import Plan, make_plan
from ppcommon.engine.run_folder import RunFolder
from ppcommon.engine.starting import start_from, starting_point
from ppcommon.engine.stepper import Stepper
from ppcommon.engine.trainer import Trainer
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import PathLike, fresh_folder
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.threads import cores

_RUNS = Path("runs/train")
_MOST_DECODED = 5000  # pictures that are all decoded before training; `check` has no such limit


@dataclass(frozen=True)
class Run:
    """A finished training run."""

    folder: Path
    best: Path
    last: Path
    ap: float  # of `best`, as a fraction
    ap50: float
    history: list[Epoch]
    writer: bool = True  # False in all but one process of a run on several devices


def train(family: Family, data: PathLike, options: Mapping[str, Any]) -> Run:
    settings = checked(TrainSettings, options)
    devices = join_devices(settings.device)
    folder = RunFolder(Path(devices.gather(str(_folder_for(settings)))[0]))
    with ExitStack() as stack:
        stack.enter_context(folder.claimed(settings.resume) if devices.writes else _silence())
        last = None
        if settings.resume and folder.last.exists():
            last = read_checkpoint(folder.last, family, with_trainer=True)
            settings = resumed_settings(options, last.trainer_state["settings"])
        elif settings.resume:
            log.info(
                "%s holds no finished epoch, so the run starts from the beginning.", folder.path
            )
        trainer = _set_up(family, data, settings, devices, folder, last)
        with compute_threads(trainer.threads):
            trainer.run(settings.patience, settings.minutes)
    best = trainer.history.best()
    assert best is not None  # every way out of the epochs follows an evaluation
    return Run(
        folder.path,
        folder.best,
        folder.last,
        best.ap or 0.0,
        best.ap50 or 0.0,
        trainer.history.epochs,
        devices.writes,
    )


def _folder_for(settings: TrainSettings) -> Path:
    if settings.out is not None:
        return Path(settings.out)
    if not settings.resume:
        return fresh_folder(_RUNS)
    runs = list(_RUNS.parent.glob(f"{_RUNS.name}*/last.safetensors"))
    if not runs:
        raise UserError(f"There is no run to resume in {_RUNS.parent}. Name its folder with --out.")
    return max(runs, key=lambda path: path.stat().st_mtime).parent


@contextmanager
def _silence() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _set_up(
    family: Family,
    data: PathLike,
    settings: TrainSettings,
    devices: Devices,
    folder: RunFolder,
    last: Checkpoint | None,
) -> Trainer:
    name, config = (last.card.model, last.config) if last else _config_for(family, settings)
    recipe = getattr(config, settings.recipe)
    dataset = _checked_data(data, settings, config)
    val = _checked_data(settings.val, settings, config) if settings.val else None
    training, validation, held_out = training_splits(dataset, val, settings.seed)
    if not recipe.keep_background:
        training = replace(
            training, samples=[s for s in training.samples if not s.objects["crowd"].all()]
        )

    if last is None:
        sizes = resized_objects(training.samples, config.size)
        config = family.fit_to_data(config, sizes, may_change=settings.recipe == "finetune")
    weights = settings.weights or {"finetune": "official", "paper": "imagenet"}[settings.recipe]
    start = None if last else starting_point(weights, family, name, config)
    if start:
        config = family.fit_to_weights(config, start.weights)
    plan = make_plan(
        recipe,
        len(training.samples),
        len(validation.samples),
        epochs=settings.epochs,
        batch=settings.batch,
        accumulate=settings.accumulate,
        devices=devices.count,
        from_scratch=weights == "none",
    )
    classes = dataset.classes
    stored = asdict(settings) | {"weights": weights}
    shape = {
        "pictures": len(training.samples),
        "classes": list(classes),
        "total batch": plan.total_batch,
    }
    if last and last.trainer_state["shape"] != shape:
        what = next(key for key in shape if shape[key] != last.trainer_state["shape"][key])
        raise UserError(f"The run in {folder.path} cannot resume: its {what} changed.")

    paddle.seed(settings.seed)
    model = family.build(config, len(classes))
    if start:
        start_from(model, classes, start, weights)
    stepper = Stepper(
        model, family.build(config, len(classes)), plan, devices, settings.amp and devices.gpu
    )
    threads = settings.threads or max(1, cores() // devices.on_this_machine)
    loader = Loader(
        training.samples,
        recipe.augment,
        config.size,
        plan.batch,
        settings.seed,
        _workers(settings, devices, threads),
        devices.rank,
        devices.count,
        plan.accumulate,
        settings.cache * 2**20,
    )
    card = Card(
        family.name,
        name,
        classes,
        config.size,
        config.nms,
        _category_ids(training),
        held_out=held_out,
    )
    trainer = Trainer(
        stepper,
        loader,
        validation,
        card,
        config,
        folder,
        threads,
        {"settings": stored, "shape": shape},
    )
    if last:
        trainer.resume(last)
        log.info("Resuming after epoch %d.", len(trainer.history.epochs))
    elif devices.writes:
        write_config(config, folder.path / "config.yml")
    _announce_plan(name, plan, training, validation, folder)
    return trainer


def _config_for(family: Family, settings: TrainSettings) -> tuple[str, Config]:
    """Without --model, a checkpoint given as --weights says what the model is."""
    if settings.model is None and (settings.weights or "").endswith(".safetensors"):
        start = read_checkpoint(Path(settings.weights or ""), family)
        return start.card.model, changed(start.config, settings.config_changes(), "settings")
    model = settings.model or family.default_model
    return Path(model).stem, family.config(model, settings.config_changes())


def _checked_data(data: PathLike, settings: TrainSettings, config: Config) -> Dataset:
    found = check(read_dataset(data, settings.images), config.size, _MOST_DECODED)
    announce(found.data)
    for line in found.advice():
        log.warning("%s", line)
    return found.data


def _workers(settings: TrainSettings, devices: Devices, threads: int) -> int:
    if settings.workers is not None:
        return settings.workers
    # A CPU needs about one loader thread for every eight that train; a GPU takes all it can get.
    return min(threads, 8) if devices.gpu else (threads + 6) // 8


def _category_ids(split: Split) -> tuple[int, ...]:
    ids = split.category_ids
    return tuple(ids[name] for name in split.classes) if ids.keys() >= set(split.classes) else ()


def _announce_plan(
    name: str, plan: Plan, training: Split, validation: Split, folder: RunFolder
) -> None:
    log.info(
        "Training %s on %d pictures, scored on %d ('%s'), into %s.\n"
        "%d epochs of %d steps; batch %d; %s at rate %.3g after %d steps of warm-up.",
        *(name, len(training.samples), len(validation.samples), validation.name, folder.path),
        *(plan.epochs, plan.steps_per_epoch, plan.total_batch, plan.recipe.optimiser),
        *(plan.peak_rate, plan.warmup_steps),
    )
