"""A checkpoint is one safetensors file. Its metadata says everything else about the model."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec
import safetensors
import safetensors.numpy

from ppcommon.arrays import Weights
from ppcommon.config import Config, Positive
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import atomic
from ppcommon.lfs import refuse_lfs_pointer
from ppcommon.runtime.card import Card
from ppcommon.versions import Tree, exactly
from ppcommon.weights.migrations import CHECKPOINTS

_PARTS = ("card", "origin", "config", "trainer", "grids")
_TRAINER = "trainer/"

# By export format and then by layer: the step and the zero of that layer's int8 input.
Grids = dict[str, dict[str, tuple[Positive, Annotated[int, msgspec.Meta(ge=0, le=255)]]]]


@dataclass(frozen=True)
class Checkpoint:
    card: Card
    config: Config
    weights: Weights
    # What `--resume` needs; only `last.safetensors` has it.
    trainer_arrays: Weights = field(default_factory=dict)
    trainer_state: Tree = field(default_factory=dict)
    grids: Grids = field(default_factory=dict)  # that these weights were trained for, if any

    @property
    def backbone_only(self) -> bool:
        return is_backbone(self.weights)


def is_backbone(weights: Weights) -> bool:
    return all(name.startswith("backbone.") for name in weights)


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    card = msgspec.to_builtins(checkpoint.card)
    parts = {
        "version": CHECKPOINTS.newest,
        "origin": card.pop("origin"),
        "card": card,
        "config": checkpoint.config,
        "trainer": checkpoint.trainer_state,
        "grids": checkpoint.grids,
    }
    # Unlike msgspec, json keeps a path that is not UTF-8, as a run's settings may have.
    metadata = {key: json.dumps(msgspec.to_builtins(value)) for key, value in parts.items()}
    arrays = checkpoint.weights | {_TRAINER + k: v for k, v in checkpoint.trainer_arrays.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def checkpoint_at(path: Path) -> Path | None:
    """The checkpoint that `path` means, if it means one: itself, or the best of a run's folder."""
    if path.is_dir():
        return best if (best := path / "best.safetensors").is_file() else None
    return path if path.suffix == ".safetensors" else None


def read_checkpoint(path: Path, family: Family, *, with_trainer: bool = False) -> Checkpoint:
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    refuse_lfs_pointer(path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            card, config, state, grids = _described(file.metadata() or {}, path, family)
            names = [name for name in file.keys() if with_trainer or not name.startswith(_TRAINER)]  # noqa: SIM118
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, ValueError, KeyError, RecursionError) as error:
        raise UserError(f"{path} is damaged or cut short: {error}") from None
    weights = {name: array for name, array in arrays.items() if not name.startswith(_TRAINER)}
    trainer = {name.removeprefix(_TRAINER): arrays[name] for name in arrays.keys() - weights.keys()}
    return Checkpoint(card, config, weights, trainer, state, grids)


def _described(
    metadata: dict[str, str], path: Path, family: Family
) -> tuple[Card, Config, Tree, Grids]:
    if "card" not in metadata:
        raise UserError(f"{path} is a safetensors file, but not a checkpoint of ours.")
    version = CHECKPOINTS.check(metadata.get("version"), path)
    stored = {k: msgspec.convert(json.loads(v), dict) for k, v in metadata.items() if k in _PARTS}
    parts = CHECKPOINTS.upgraded(stored, version, path)
    card = exactly(parts["card"] | {"origin": parts["origin"]}, Card, path)
    family.claim(card.family, path)
    config = exactly(parts["config"], family.config_type, path)
    return card, config, parts["trainer"], msgspec.convert(parts["grids"], Grids)
