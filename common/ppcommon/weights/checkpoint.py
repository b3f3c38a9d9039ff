"""A checkpoint is one safetensors file. Its metadata says everything else about the model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.numpy

from ppcommon.arrays import Weights
from ppcommon.config import Config
from ppcommon.config_files import as_tree, changed
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.files import atomic
from ppcommon.runtime.card import Card

FORMAT_VERSION = "1"
_TRAINER = "trainer/"


@dataclass(frozen=True)
class Checkpoint:
    card: Card
    config: Config
    weights: Weights
    # What `--resume` needs; only `last.safetensors` has it.
    trainer_arrays: Weights = field(default_factory=dict)
    trainer_state: dict[str, Any] = field(default_factory=dict)

    @property
    def backbone_only(self) -> bool:
        return all(name.startswith("backbone.") for name in self.weights)


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    parts = {
        "card": checkpoint.card,
        "config": as_tree(checkpoint.config),
        "trainer": checkpoint.trainer_state,
    }
    metadata = {key: msgspec.json.encode(value).decode() for key, value in parts.items()}
    arrays = checkpoint.weights | {_TRAINER + k: v for k, v in checkpoint.trainer_arrays.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata | {"version": FORMAT_VERSION}))


def read_checkpoint(path: Path, family: Family, *, with_trainer: bool = False) -> Checkpoint:
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if "card" not in metadata:
                raise UserError(f"{path} is a safetensors file, but not a checkpoint of ours.")
            if metadata["version"] != FORMAT_VERSION:
                raise UserError(f"{path} has format {metadata['version']}. Upgrade to open it.")
            card = msgspec.json.decode(metadata["card"], type=Card)
            family.claim(card.family, path)
            names = [name for name in file.keys() if with_trainer or not name.startswith(_TRAINER)]  # noqa: SIM118
            arrays = {name: file.get_tensor(name) for name in names}
        tree, state = (
            msgspec.json.decode(metadata[key], type=dict) for key in ("config", "trainer")
        )
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError) as error:
        raise UserError(f"{path} is damaged or cut short: {error}") from None
    weights = {name: array for name, array in arrays.items() if not name.startswith(_TRAINER)}
    trainer = {name.removeprefix(_TRAINER): arrays[name] for name in arrays.keys() - weights.keys()}
    return Checkpoint(card, changed(family.config_type(), tree, str(path)), weights, trainer, state)
