"""What a model package tells the shared code about itself."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppcommon.config import Config
from ppcommon.config_files import changed, read_config, shipped
from ppcommon.errors import UserError, require, suggestion
from ppcommon.files import PathLike

if TYPE_CHECKING:
    from ppcommon.arrays import Array, Weights
    from ppcommon.layers.model import Model


@dataclass(frozen=True)
class Family:
    name: str  # of the package, its command and its folder of configs
    default_model: str
    config_type: type[Config]

    def build(self, config: Config, classes: int) -> "Model":
        """A model with random weights."""
        return self._module("model").build(config, classes)

    def fit_to_data(self, config: Config, sizes: "Array", may_change: bool) -> Config:
        """The config for objects of these widths and heights, [n, 2] in input pixels."""
        fit = getattr(self._module("model"), "fit_to_data", None)
        return fit(config, sizes, may_change) if fit else config

    def fit_to_weights(self, config: Config, weights: "Weights") -> Config:
        """The config for these weights, where one architecture has more than one layout."""
        fit = getattr(self._module("model"), "fit_to_weights", None)
        return fit(config, weights) if fit else config

    def convert(self, arrays: "Weights") -> "Weights":
        """Another project's weights under our names."""
        return self._module("upstream").convert(arrays)

    def _module(self, name: str) -> Any:
        """Loaded on demand, so that `--help` and exports start without Paddle."""
        require("cpu", "paddle", "numba")
        return importlib.import_module(f"{self.name}.{name}")

    def models(self) -> list[str]:
        return [name for name, path in shipped().items() if path.parent.name == self.name]

    def config(self, model: PathLike, changes: Mapping[str, Any] | None = None) -> Config:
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
