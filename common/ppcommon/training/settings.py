"""What `train` can be told."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta

from ppcommon.config import Count
from ppcommon.errors import UserError
from ppcommon.options import checked

Whole = Annotated[int, Meta(ge=0)]

S = TypeVar("S", bound="TrainSettings")

# A resumed run may be given these anew. The rest shape the run, and must stay as they were.
_OF_THE_MACHINE = ("threads", "workers", "cache", "device", "amp", "minutes", "out", "resume")
_REMEMBERED = ("val", "images", "patience")


@dataclass(frozen=True)
class TrainSettings:
    """None leaves the choice to the recipe, the data or the machine."""

    model: str | None = None  # a shipped model's name or a YAML file
    weights: str | None = None  # official, imagenet, none or a file
    recipe: Literal["finetune", "paper"] = "finetune"
    val: str | None = None  # another data set to evaluate on
    images: str | None = None  # the pictures' folder, where it cannot be inferred
    epochs: Count | None = None
    batch: Count | None = None  # on each device
    accumulate: Count = 1  # batches that make one step
    size: int | str | tuple[int, int] | None = None
    seed: Whole = 0
    set: dict[str, Any] = field(default_factory=dict)  # config values by dotted key
    threads: Count | None = None
    workers: Whole | None = None
    cache: Whole = 256  # megabytes of decoded pictures
    device: Literal["cpu", "gpu"] | None = None
    amp: bool = True  # mixed precision, on a GPU
    patience: Count | None = None  # stop after this many epochs without a better AP
    minutes: Annotated[float, Meta(gt=0)] | None = None
    out: str | None = None
    resume: bool = False

    def config_changes(self) -> dict[str, Any]:
        other = {"finetune": "paper", "paper": "finetune"}[self.recipe]
        for key in self.set:
            if key.partition(".")[0] == other:
                raise UserError(
                    f"'{key}' would have no effect: this run's recipe is {self.recipe}."
                )
        return self.set | ({} if self.size is None else {"size": self.size})


def resumed_settings(kind: type[S], given: Mapping[str, Any], stored: Mapping[str, Any]) -> S:
    """The stored run's settings, under the given ones. Those that shape the run must not differ."""
    now, before = checked(kind, given), checked(kind, stored)
    fixed = [each.name for each in fields(kind) if each.name not in _OF_THE_MACHINE + _REMEMBERED]
    for name in fixed:
        differs = given.get(name) not in (None, {}) and getattr(now, name) != getattr(before, name)
        if differs and name != "weights":  # those were only the start
            raise UserError(
                f"This run began with {name} {getattr(before, name) or 'left to its default'}, and "
                f"cannot resume with {getattr(now, name)}. Start a new run with --weights set to its checkpoint."
            )
    kept = {name: getattr(before, name) for name in fixed}
    kept |= {name: getattr(now, name) or getattr(before, name) for name in _REMEMBERED}
    return replace(now, **kept)


def refuse_changes(stored: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    for key, value in now.items():
        if stored.get(key) != value:
            raise UserError(f"The run in {folder} cannot resume: its {key} changed.")
