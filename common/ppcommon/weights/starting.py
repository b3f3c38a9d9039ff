"""The weights that a training run starts from."""

import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import PathLike
from ppcommon.layers.model import OUTPUTS, Model
from ppcommon.progress import log
from ppcommon.weights.checkpoint import Checkpoint
from ppcommon.weights.download import download_from_hub, download_weights
from ppcommon.weights.importing import import_official, open_weights
from ppcommon.weights.pdparams import read_arrays

_OF_A_LEVEL = re.compile(r"(head\.\w+\.)(\d+)(\..*)")


def starting_point(weights: str, family: Family, model: str, config: Config) -> Checkpoint | None:
    """`official`, `imagenet`, `none`, a path, or `timm/NAME` on the Hugging Face Hub."""
    if weights == "none":
        return None
    path = Path(weights)
    if weights in ("official", "imagenet"):
        url = config.official.weights if weights == "official" else config.official.backbone
        if not url:
            raise UserError(
                f"{model} has no {weights} weights. Give --weights FILE or --weights none."
            )
        return import_official(read_arrays(download_weights(url)), url, family, model, config)
    if weights.startswith("timm/") and not path.exists():
        return import_official(download_from_hub(weights), weights, family, model, config)
    if not path.exists():
        raise UserError(
            f"{weights}: no such file. --weights takes official, imagenet, none, timm/NAME, a file or a folder."
        )
    return open_weights(path, family, (model, config))


def is_path(weights: PathLike | None) -> bool:
    """Whether `--weights` means something on this machine."""
    if weights is None or weights in ("", "none", "official", "imagenet"):
        return False
    return Path(weights).exists() or Path(weights).suffix == ".safetensors"


def start_from(
    model: Model,
    classes: Sequence[str],
    start: Checkpoint,
    source: str,
    alike: Mapping[str, str] | None = None,
) -> None:
    """Take every weight. Of the output layers, take the box rows and the classes of the same name,
    or else those that `alike` names."""
    if start.backbone_only:
        model.assign_backbone(start.weights, source)
        log.info("Starting the backbone from %s.", source)
        return
    fresh = model.arrays()
    weights = _heads_by_stride(start, model.strides, fresh)
    names: Sequence[Hashable] = start.card.classes
    if not names:
        names = range(model.classes_in(len(start.weights[f"{OUTPUTS}0.bias"])))
    theirs = {meaning: row for row, meaning in enumerate(model.output_channels(names))}
    wanted = model.output_channels([(alike or {}).get(name, name) for name in classes])
    pairs = [(row, theirs[meaning]) for row, meaning in enumerate(wanted) if meaning in theirs]
    ours, kept = map(list, zip(*pairs, strict=True))
    for name, array in weights.items():
        fits = (
            name in fresh
            and array is not fresh[name]
            and array.shape == (len(theirs), *fresh[name].shape[1:])
        )
        if name.startswith(OUTPUTS) and fits:
            fresh[name][ours] = array[kept]
            weights[name] = fresh[name]
    model.assign(weights, source)
    known = len(set(classes) & set(names))
    log.info("Starting from %s, which knows %d of the %d classes.", source, known, len(classes))


def _heads_by_stride(start: Checkpoint, strides: Sequence[int], fresh: Weights) -> Weights:
    """`start`'s weights, each level's head moved to our level of its stride. Others stay `fresh`."""
    theirs, weights = dict(enumerate(start.config.strides)), {}
    for name, array in start.weights.items():
        parts = _OF_A_LEVEL.fullmatch(name)
        stride = parts and theirs.get(int(parts[2]))
        if not parts or not stride:
            weights[name] = array
        elif stride in strides:
            weights[f"{parts[1]}{strides.index(stride)}{parts[3]}"] = array
    for name, array in fresh.items():
        if (parts := _OF_A_LEVEL.fullmatch(name)) and strides[int(parts[2])] not in theirs.values():
            weights[name] = array
    return weights
