"""From PaddleDetection's weights to a checkpoint of ours, with every key accounted for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.runtime.card import Card
from ppcommon.weights.checkpoint import Checkpoint

# What an ImageNet classifier has beyond the backbone.
_CLASSIFIER = re.compile(
    r"^(_?fc\d?|_?out|_?last_conv|conv_last|conv_head|last_second_conv|classifier)\."
)
_OUTPUT = "head.outputs.0.bias"


def coco_classes() -> dict[str, int]:
    """COCO's class names with their category ids."""
    lines = resources.files("ppconfigs").joinpath("coco-classes.txt").read_text().splitlines()
    return {name: int(id_) for id_, name in (line.split(" ", 1) for line in lines)}


def converted(arrays: Weights, family: Family) -> Weights:
    """Official arrays under our names. A file with no `backbone.` keys is an ImageNet classifier."""
    if not any(name.startswith("backbone.") for name in arrays):
        arrays = {
            f"backbone.{name}": a for name, a in arrays.items() if not _CLASSIFIER.match(name)
        }
    return family.convert(arrays)


def import_official(
    arrays: Weights,
    source: str,
    family: Family,
    model: str,
    config: Config,
    classes: Sequence[str] | None = None,
) -> Checkpoint:
    """Without `classes`, a detector with 80 has COCO's, and any other has no names.

    If `source` is a file's path, what the files beside it state about the detector holds.
    """
    weights = converted(arrays, family)
    config = family.fit_to_weights(config, weights)
    count = _class_count(weights, family, config)
    network = family.build(config, count or 1)
    if all(name.startswith("backbone.") for name in weights):
        network.assign_backbone(weights, source)
    else:
        network.assign(weights, source)
        if Path(source).is_file():
            config = family.fit_to_files(config, Path(source))
    coco = coco_classes()
    if classes is None:
        classes = list(coco) if count == len(coco) else []
    elif len(classes) != count:
        raise UserError(f"{source} has {count} classes, but {len(classes)} names were given.")
    ids = tuple(coco.values()) if list(classes) == list(coco) else ()
    grow = float(config.official.one_pixel_short and bool(ids))
    card = Card.of(family.name, model, classes, config)
    return Checkpoint(replace(card, category_ids=ids, grow=grow), config, weights)


def _class_count(weights: Weights, family: Family, config: Config) -> int:
    if _OUTPUT not in weights:
        return 0
    return max(0, family.build(config, 1).classes_in(len(weights[_OUTPUT])))
