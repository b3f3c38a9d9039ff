"""From PaddleDetection's weights to a checkpoint of ours, with every key accounted for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.config_files import changed
from ppcommon.data.reading import BAD_NAME
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.layers.model import OUTPUTS
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.weights.beside import Beside
from ppcommon.weights.checkpoint import Checkpoint, checkpoint_at, is_backbone, read_checkpoint
from ppcommon.weights.exported.reading import GRAPHS, read_export
from ppcommon.weights.exported.wiring import renamed_for
from ppcommon.weights.foreign import Evidence, Foreign, weights_at
from ppcommon.weights.pdparams import read_arrays
from ppcommon.weights.recognising import Architecture, is_official
from ppcommon.weights.stated_input import for_our_pixels, stated_input
from ppcommon.weights.stated_names import stated_names

Chosen = tuple[str, Config]  # a model's name and config

# What an ImageNet classifier has beyond the backbone.
_CLASSIFIER = re.compile(
    r"^(_?fc\d?|_?out|_?last_conv|conv_last|conv_head|last_second_conv|classifier)\."
)


def coco_classes() -> dict[str, int]:
    """COCO's class names with their category ids."""
    file = resources.files("ppconfigs").joinpath("coco-classes.txt")
    lines = file.read_text(encoding="utf-8").splitlines()
    return {name: int(id_) for id_, name in (line.split(" ", 1) for line in lines)}


def converted(arrays: Weights, family: Family) -> Weights:
    """Official arrays under our names. A file with no `backbone.` keys is an ImageNet classifier."""
    if not any(name.startswith("backbone.") for name in arrays):
        arrays = {
            f"backbone.{name}": a for name, a in arrays.items() if not _CLASSIFIER.match(name)
        }
    return family.convert(arrays)


def import_official(
    arrays: Weights, source: str, family: Family, model: str, config: Config
) -> Checkpoint:
    """Weights that were published for this model: COCO's detector, or a backbone."""
    return _as_given(converted(arrays, family), source, family, model, config)


def open_weights(path: Path, family: Family, chosen: Chosen | None = None) -> Checkpoint:
    """A checkpoint, a run's best, or whatever `import` takes."""
    if file := checkpoint_at(path):
        return read_checkpoint(file, family)
    return import_path(path, family, chosen, strict=False)


def import_path(
    path: Path,
    family: Family,
    chosen: Chosen | None,
    classes: Sequence[str] | None = None,
    *,
    strict: bool,
) -> Checkpoint:
    """`strict` is for a detector that will be run as it is: what that needs must be known.
    Training can start from one with no names, or with anchors that are only assumed."""
    foreign = _read(weights_at(path), family)
    source = str(foreign.file)
    if is_backbone(foreign.weights):
        if strict and not chosen:
            raise UserError(
                f"{source} holds no detector's weights. If it is an ImageNet backbone, name the "
                "model that it is for with --model."
            )
        if classes:
            raise UserError(f"{source} holds only a backbone, which has no classes.")
        usual = family.default_model, family.config(family.default_model)
        return _as_given(foreign.weights, source, family, *(chosen or usual))

    architecture = None
    if chosen:
        model, config = chosen
    else:
        architecture = Architecture.of(foreign, family)
        model, config = architecture.nearest()
    if not foreign.layers:
        config = family.fit_to_weights(config, foreign.weights)
    count = _class_count(foreign.channels, family, config)
    beside = Beside(foreign.file, family.architectures, count)
    if architecture:
        model, config = _with_stated_input(architecture, beside)
    like_official = count == len(coco_classes()) and bool(config.official.weights)
    own_config = bool(chosen) and model not in family.models()
    may_assume = bool(chosen) or like_official or not strict
    evidence = Evidence(foreign, beside, model, bool(chosen), own_config, like_official, may_assume)
    if (fitted := family.fit_to_files(config, evidence)) != config:
        config, count = fitted, _class_count(foreign.channels, family, fitted)

    network, weights = family.build(config, count or 1), foreign.weights
    if architecture:
        architecture.confirm(network)
    if foreign.layers:
        weights = renamed_for(network, weights, foreign.layers.wiring, source)
    network.assign(weights, source)
    log.info("%s is a %s at %d×%d. Classes: %d.", source, model, *config.size, count)
    if classes is None:
        classes = _names(beside, count, strict)
    elif len(classes) != count:
        hint = "" if foreign.layers else family.classes_hint(config, len(classes) - count)
        raise UserError(f"{source} has {count} classes, but {len(classes)} names were given.{hint}")
    for name in filter(BAD_NAME.search, classes):
        raise UserError(f"{source}: the class name {name!r} is empty or has a control character.")
    return _checkpoint(for_our_pixels(weights, foreign, beside), family, model, config, classes)


def _read(file: Path, family: Family) -> Foreign:
    if file.suffix not in GRAPHS:
        return Foreign(file, converted(read_arrays(file), family))
    program, layers = read_export(file)
    return Foreign(file, layers.weights, program, layers)


def _with_stated_input(architecture: Architecture, beside: Beside) -> Chosen:
    foreign = architecture.foreign
    changes = stated_input(foreign, beside)
    model, config = architecture.nearest(changes.get("size"))
    if "size" not in changes and not is_official(foreign, config):
        log.warning(
            "No file beside %s states the size of its input, so %d×%d is assumed. --model chooses another.",
            *(foreign.file, *config.size),
        )
    return model, changed(config, changes, str(foreign.file))


def _names(beside: Beside, count: int, strict: bool) -> list[str]:
    stated = stated_names(beside, count)
    if stated and len(stated.value) == count:
        log.info("Using the names that %s states.", stated.file)
        return stated.value
    reason = "no file beside it names them"
    if stated:
        reason = f"{stated.file.name} has {len(stated.value)} names, which cannot be theirs"
    if count == len(coco := coco_classes()):
        log.info("They are taken to be COCO's: %s.", reason)
        return list(coco)
    if strict:
        raise UserError(
            f"{beside.weights} has {count} classes, and {reason}. "
            "Give their names with --classes FILE, one a line."
        )
    return []


def _as_given(
    weights: Weights, source: str, family: Family, model: str, config: Config
) -> Checkpoint:
    config = family.fit_to_weights(config, weights)
    count = _class_count(len(weights.get(f"{OUTPUTS}0.bias", ())), family, config)
    network = family.build(config, count or 1)
    if is_backbone(weights):
        network.assign_backbone(weights, source)
    else:
        network.assign(weights, source)
    coco = list(coco_classes())
    return _checkpoint(weights, family, model, config, coco if count == len(coco) else [])


def _checkpoint(
    weights: Weights, family: Family, model: str, config: Config, classes: Sequence[str]
) -> Checkpoint:
    coco = coco_classes()
    ids = tuple(coco.values()) if list(classes) == list(coco) else ()
    grow = float(config.official.one_pixel_short and bool(ids))
    card = Card.of(family.name, model, classes, config)
    return Checkpoint(replace(card, category_ids=ids, grow=grow), config, weights)


def _class_count(channels: int, family: Family, config: Config) -> int:
    return max(0, family.build(config, 1).classes_in(channels)) if channels else 0
