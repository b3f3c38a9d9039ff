"""Another project's detector: the file that a path means, and what it holds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ppcommon.arrays import Weights
from ppcommon.errors import UserError
from ppcommon.layers.model import OUTPUTS
from ppcommon.weights.beside import Beside
from ppcommon.weights.exported.layers import Layers
from ppcommon.weights.exported.program import Op, Program
from ppcommon.weights.exported.reading import GRAPHS
from ppcommon.weights.exported.wiring import last_layers

_WEIGHTS = (".pdiparams", ".pdparams", ".npz")
# What the tools call the files and folders that they write, from the one that is most wanted.
_USUAL = ("best_model", "inference_model", "model", "inference", "model_final")


@dataclass(frozen=True)
class Foreign:
    file: Path
    weights: Weights  # under our names; but an export's layers are only numbered
    program: Program | None = None  # of an export, as `layers` are
    layers: Layers | None = None

    @property
    def channels(self) -> int:
        """Of a level's raw map, or 0 if there is no head."""
        outputs = last_layers(self.layers.wiring) if self.layers else [f"{OUTPUTS}0"]
        return max((np.size(self.weights.get(f"{each}.bias", ())) for each in outputs), default=0)

    def ops(self, *kinds: str) -> list[Op]:
        return self.program.of_kind(*kinds) if self.program else []


@dataclass(frozen=True)
class Evidence:
    """What a family has to go on, for the settings that weights do not hold."""

    foreign: Foreign
    beside: Beside
    model: str
    chosen: bool  # the user named the model; else it was worked out
    own_config: bool  # and it is not a shipped one
    like_official: bool  # it has COCO's classes, and such a model was published
    may_assume: bool  # the model's usual values will do for what nothing states


def weights_at(path: Path) -> Path:
    """The file of weights that `path` means. For an export, that is its graph."""
    if path.is_dir():
        path = _in_folder(path)
    if path.suffix != ".pdiparams" or not path.exists():
        return path
    for suffix in GRAPHS:
        if path.with_suffix(suffix).is_file():
            return path.with_suffix(suffix)
    raise UserError(
        f"{path} holds only arrays. Put the {path.stem}.pdmodel that names them beside it."
    )


def _in_folder(folder: Path) -> Path:
    for pattern in ("*", "*/*"):
        if files := sorted(file for file in folder.glob(pattern) if file.suffix in _WEIGHTS):
            break
    else:
        if graph := next(folder.glob("*.pdmodel"), None):
            raise UserError(
                f"{graph} has no {graph.stem}.pdiparams beside it, which holds its weights."
            )
        if (folder / "__model__").exists():
            raise UserError(f"{folder} is an export of Paddle 1, and those are not read.")
        raise UserError(f"{folder} holds no best.safetensors, no .pdparams and no .pdiparams.")
    names = [file.relative_to(folder).parts[0].removesuffix(file.suffix) for file in files]
    for usual in _USUAL:
        if usual in names:
            files = [file for file, name in zip(files, names, strict=True) if name == usual]
            break
    if len({file.with_suffix("") for file in files}) > 1:
        raise UserError(
            f"{folder} holds several models, such as {files[0]} and {files[1]}. Give one."
        )
    return min(files, key=lambda file: _WEIGHTS.index(file.suffix))
