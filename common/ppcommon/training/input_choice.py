"""The input that a new run gets: what the user or a trained model states, or what suits the data."""

import math
from dataclasses import replace

from ppcommon.config import MAX_SIDE, Config
from ppcommon.data import sizing
from ppcommon.data.dataset import Sample
from ppcommon.data.sizing import shown
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.origin import Origin
from ppcommon.training.settings import AUTO, TrainSettings
from ppcommon.weights.checkpoint import Checkpoint


def with_input_for(
    samples: list[Sample], config: Config, settings: TrainSettings, start: Checkpoint | None
) -> Config:
    stated, auto = _stated(settings, start), settings.size == AUTO
    if config.tile:
        return config if "size" in stated else _at_full_resolution(config, config.tile)
    if auto or "size" not in stated:
        config = _shaped(samples, config, keep_fit="fit" in stated)
    larger = sizing.enlargement(samples, config.size, config.fit)
    if larger is None:
        return config
    if not auto:
        log.warning("%s", larger.advice(config.size))
        return config
    if larger.by_tiles:
        config, cost = replace(config, tile=larger.tile), larger.tile_cost
    else:
        config, cost = replace(config, size=larger.size), larger.size_cost
    log.info(
        "%.0f%% of the objects would be under %d pixels, so %s, at %.1f times the cost.",
        *(100 * larger.small_share, sizing.SMALL_OBJECT),
        f"tiles of {config.tile} are used" if config.tile else f"it grows to {shown(config.size)}",
        cost,
    )
    return config


def _stated(settings: TrainSettings, start: Checkpoint | None) -> set[str]:
    """The config's keys that are not the data's to choose."""
    trained = start is not None and start.card.origin != Origin() and settings.model is None
    if settings.recipe == "paper" or (trained and settings.size != AUTO):
        return {"size", "fit"}
    return {*settings.config_changes(), *settings.own_config()}


def _shaped(samples: list[Sample], config: Config, keep_fit: bool) -> Config:
    size = sizing.shaped(samples, config.size)
    fit = config.fit if keep_fit else sizing.fit_for(samples, size)
    log.info(
        "The input is %s, since pictures are typically %d high and %d wide. They are %s; "
        "%.0f%% are of quite another shape. --size %s keeps the model's own.",
        *(shown(size), *sizing.typical_size(samples)),
        "letterboxed" if fit == "letterbox" else "stretched",
        *(100 * sizing.bent_share(samples, size), shown(config.size)),
    )
    return replace(config, size=size, fit=fit)


def _at_full_resolution(config: Config, tile: int) -> Config:
    side = 32 * math.ceil(tile / 32)
    if side > MAX_SIDE:
        raise UserError(f"A tile of over {MAX_SIDE} pixels needs a --size to be shrunk to.")
    log.info("The input is %d, so that tiles keep their full resolution.", side)
    return replace(config, size=(side, side))
