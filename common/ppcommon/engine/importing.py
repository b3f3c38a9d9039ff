"""From PaddleDetection's weights to a checkpoint of ours, with every key accounted for."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.engine.checkpoint import Checkpoint
from ppcommon.engine.pdparams import read_arrays
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.runtime.card import Card

# What an ImageNet classifier has beyond the backbone.
_CLASSIFIER = re.compile(r"^(_?fc\d?|_?out|_?last_conv|conv_last|last_second_conv|classifier)\.")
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
    return {ours: array for name, array in arrays.items() if (ours := family.our_name(name))}


def import_official(
    path: Path, family: Family, model: str, config: Config, classes: Sequence[str] | None = None
) -> Checkpoint:
    """Without `classes`, a detector with 80 has COCO's, and any other has no names."""
    weights = converted(read_arrays(path), family)
    count = _class_count(weights, family, config)
    network = family.build(config, count or 1)
    if all(name.startswith("backbone.") for name in weights):
        network.assign_backbone(weights, str(path))
    else:
        network.assign(weights, str(path))
    coco = coco_classes()
    if classes is None:
        classes = list(coco) if count == len(coco) else []
    elif len(classes) != count:
        raise UserError(f"{path} has {count} classes, but {len(classes)} names were given.")
    ids = tuple(coco.values()) if list(classes) == list(coco) else ()
    return Checkpoint(
        Card(family.name, model, tuple(classes), config.size, config.nms, ids), config, weights
    )


def _class_count(weights: Weights, family: Family, config: Config) -> int:
    if _OUTPUT not in weights:
        return 0
    return max(0, family.build(config, 1).classes_in(len(weights[_OUTPUT])))
