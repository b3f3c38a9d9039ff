"""What a model package tells the shared code about itself."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ppcommon.config import Config
from ppcommon.config_files import changed, read_config, shipped
from ppcommon.errors import UserError, require, suggestion
from ppcommon.files import PathLike

if TYPE_CHECKING:
    from ppcommon.arrays import Array, Weights
    from ppcommon.layers.model import Model
    from ppcommon.weights.foreign import Evidence
    from ppcommon.weights.kernels import Kernel

C = TypeVar("C", bound=Config)


@dataclass(frozen=True)
class Family(Generic[C]):
    """A family overrides those `fit_to_` methods in which it has something to fit."""

    name: str  # of the package, its command and its folder of configs
    default_model: str
    config_type: type[C]
    architectures: str  # a pattern for what PaddleDetection and PaddleX call its models

    def build(self, config: Config, classes: int) -> "Model":
        """A model with random weights."""
        return self._module("model").build(config, classes)

    def fit_to_data(self, config: C, sizes: "Array", may_change: bool) -> C:
        """The config for objects of these widths and heights, [n, 2] in input pixels."""
        return config

    def fit_to_weights(self, config: C, weights: "Weights") -> C:
        """The config for these weights, where one architecture has more than one layout."""
        return config

    def fit_to_files(self, config: C, evidence: "Evidence") -> C:
        """The config for another project's detector, given what its graph and its files state."""
        return self._module("stated").fit_to_files(config, evidence)

    def classes_hint(self, config: C, more: int) -> str:
        """A sentence on how a foreign detector might have `more` classes than it seems to."""
        return ""

    def fit_to_start(self, config: C, start: C) -> C:
        """The config for fine-tuning a detector that has the config `start`."""
        return config

    def convert(self, arrays: "Weights") -> "Weights":
        """Another project's weights under our names."""
        return self._module("upstream").convert(arrays)

    def recognise(self, kernels: Sequence["Kernel"]) -> dict[str, Any] | None:
        """The config's values that these kernels imply, by dotted key, the weightiest first."""
        return self._module("recognising").recognise(kernels)

    def _module(self, name: str) -> Any:
        """Loaded on demand, so that `--help` and exports start without Paddle."""
        require("cpu", "paddle", "numba")
        return importlib.import_module(f"{self.name}.{name}")

    def models(self) -> list[str]:
        return [name for name, path in shipped().items() if path.parent.name == self.name]

    def config(self, model: PathLike, changes: Mapping[str, Any] | None = None) -> C:
        """The config of a shipped model's name, or of a YAML file."""
        path = shipped().get(str(model))
        if path is not None:
            self.claim(path.parent.name, model)
        elif Path(model).suffix.lower() not in (".yml", ".yaml"):
            raise UserError(
                f"No model is called '{model}'. {suggestion(str(model), self.models())}"
            )
        return changed(
            read_config(self.config_type, path or Path(model)), changes or {}, "settings"
        )

    def claim(self, family: str, model: PathLike) -> None:
        """Refuse a model that belongs to the other family."""
        if family != self.name:
            raise UserError(f"{model} is a {family} model. Use the `{family}` command or package.")
