"""From the kernels of a detector to the shipped model that is nearest to it, and its config."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from ppcommon.config import Config, Official
from ppcommon.config_files import as_tree, changed, shipped
from ppcommon.errors import UserError
from ppcommon.family import Family
from ppcommon.layers.model import Model
from ppcommon.weights.foreign import Foreign
from ppcommon.weights.kernels import kernels_of


@dataclass(frozen=True)
class Architecture:
    family: Family
    foreign: Foreign
    settings: dict[str, Any]  # dotted keys, from the one that matters most

    @classmethod
    def of(cls, foreign: Foreign, family: Family) -> "Architecture":
        settings = family.recognise(kernels_of(foreign.weights))
        if settings is None or not foreign.channels:
            raise _unknown(foreign, family)
        return cls(family, foreign, settings)

    def nearest(self, size: object = None) -> tuple[str, Config]:
        """One that no shipped model has is named as a variant, and has no official weights."""
        configs = {name: self.family.config(name) for name in self.family.models()}
        usual = configs[self.family.default_model].size

        def distance(name: str) -> tuple[object, ...]:
            config = configs[name]
            return (
                self._differences(config),
                "-table" in name,
                size is not None and list(config.size) != size,
                not is_official(self.foreign, config),
                name != self.family.default_model,
                config.size != usual,
                config.size,
            )

        name = min(configs, key=distance)
        if not any(self._differences(configs[name])):
            return name, configs[name]
        try:
            config = changed(configs[name], self.settings, "")
        except UserError:
            raise _unknown(self.foreign, self.family) from None
        return f"{name}-variant", replace(config, official=Official())

    def confirm(self, network: Model) -> None:
        if Counter(kernels_of(network.state_dict())) != Counter(kernels_of(self.foreign.weights)):
            raise _unknown(self.foreign, self.family)

    def _differences(self, config: Config) -> list[bool]:
        tree = as_tree(config)
        return [
            reduce(dict.__getitem__, key.split("."), tree) != value
            for key, value in self.settings.items()
        ]


def is_official(foreign: Foreign, config: Config) -> bool:
    """Whether the file has the name of that model's official weights."""
    return foreign.file.stem == Path(config.official.weights).stem


def _unknown(foreign: Foreign, family: Family) -> UserError:
    others = {path.parent.name for path in shipped().values()} - {family.name}
    return UserError(
        f"{foreign.file} is no architecture that `{family.name}` can work out. If it is a "
        f"{' or '.join(sorted(others))} model, use that command; if a config describes it, give that with --model."
    )
