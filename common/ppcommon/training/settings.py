"""What `train` can be told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta

from ppcommon.config import Count, Tile
from ppcommon.errors import UserError
from ppcommon.options import Option, PathOption, checked, declared
from ppcommon.shared_options import Classes, Device, Images, OutFolder, Size, Threads
from ppcommon.text import read_yaml

AUTO = "auto"  # the size that the data's objects need
Whole = Annotated[int, Meta(ge=0)]
ModelName = Annotated[
    PathOption | None,
    Option("default: the family's usual model, or that of --weights", "NAME|FILE.yml"),
]

S = TypeVar("S", bound="TrainSettings")


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """Those that say which model is fitted to the data."""

    model: ModelName = None
    weights: Annotated[
        PathOption | None,
        Option(
            "default: official; imagenet for the paper's recipe",
            "official|imagenet|none|timm/NAME|FILE|FOLDER",
            "ignored",  # they were only the start
        ),
    ] = None
    recipe: Annotated[Literal["finetune", "paper"], Option("how to train")] = "finetune"
    images: Images = None
    classes: Classes = None
    size: Annotated[
        Size | None,
        Option(
            "of the input, in multiples of 32; auto: as large as the objects need; "
            "default: the pictures' shape, at the model's cost",
            "N|HxW|auto",
        ),
    ] = None
    set: Annotated[dict[str, Any], Option("change a config value", "KEY=VALUE")] = field(
        default_factory=dict
    )

    def config_changes(self) -> dict[str, Any]:
        other = {"finetune": "paper", "paper": "finetune"}[self.recipe]
        for key in self.set:
            if key.partition(".")[0] == other:
                raise UserError(
                    f"'{key}' would have no effect: this run's recipe is {self.recipe}."
                )
        return self.set | ({} if self.size in (None, AUTO) else {"size": self.size})

    def own_config(self) -> dict[str, Any]:
        """What `model` states, if it is a file. A run that resumes may have outlived that."""
        path = Path(self.model or "")
        is_there = path.suffix.lower() in (".yml", ".yaml") and path.is_file()
        return read_yaml(path) if is_there else {}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(ModelSettings):
    """None leaves the choice to the recipe, the data or the machine."""

    val: Annotated[
        PathOption | None, Option("another data set to evaluate on", "DATA", "remembered")
    ] = None
    backgrounds: Annotated[
        PathOption | None, Option("pictures with nothing to find in them", "DIR", "remembered")
    ] = None
    keep: Annotated[
        Sequence[str] | str,
        Option("classes of the starting model that it goes on teaching", "NAME", many=True),
    ] = ()
    teacher: Annotated[
        PathOption | None,
        Option("a better model to imitate, beside the labels", "MODEL", "ignored"),
    ] = None
    tile: Annotated[
        Tile | None, Option("train on windows of this size, and predict in them", "PIXELS")
    ] = None
    epochs: Annotated[Count | None, Option("default: from the recipe and the data", "N")] = None
    batch: Annotated[
        Count | None, Option("pictures at once on each device; the rate follows", "N")
    ] = None
    accumulate: Annotated[Count, Option("batches that make one step", "N")] = 1
    seed: Annotated[Whole, Option("of every random choice", "N")] = 0
    threads: Threads = None
    device: Device = None
    workers: Annotated[Whole | None, Option("threads that load pictures", "N", "free")] = None
    cache: Annotated[
        Whole, Option("memory for the decoded pictures of a small data set", "MB", "free")
    ] = 256
    amp: Annotated[bool, Option("mixed precision on a GPU", on_resume="free")] = True
    patience: Annotated[
        Count | None, Option("stop after N epochs without a better AP", "N", "remembered")
    ] = None
    minutes: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Option("shorten the schedule so that it ends within M minutes", "M", "free"),
    ] = None
    out: OutFolder = None
    resume: Annotated[
        bool, Option("go on with the run in --out, or the latest", on_resume="free")
    ] = False

    def __post_init__(self) -> None:
        names = [self.keep] if isinstance(self.keep, str) else self.keep
        object.__setattr__(self, "keep", list(dict.fromkeys(names)))
        if self.keep and self.teacher:
            raise UserError("With --keep the starting model is the teacher. Leave out --teacher.")

    def config_changes(self) -> dict[str, Any]:
        return super().config_changes() | ({} if self.tile is None else {"tile": self.tile})

    def refuse_input_choices(self, command: str) -> None:
        """For a command whose input is the model's own, and whose pictures are seen whole."""
        if self.size == AUTO or self.tile or self.set.get("tile"):
            raise UserError(f"`{command}` takes neither --tile nor --size auto. Give it a size.")


def resumed_settings(kind: type[S], given: Mapping[str, Any], stored: Mapping[str, Any]) -> S:
    """The stored run's settings, under the given ones, as each option's `on_resume` says."""
    now, before = checked(kind, given), checked(kind, stored)
    kept = {}
    for name, each in declared(kind).items():
        assert each.option is not None
        rule, new, old = each.option.on_resume, getattr(now, name), getattr(before, name)
        is_given = given.get(name) not in (None, {})
        if rule == "fixed" and is_given and _as_typed(new) != _as_typed(old):
            began = "left to its default" if old in (None, {}, []) else old
            raise UserError(
                f"This run began with {name} {began}, and cannot resume with {new}. "
                "Start a new run with --weights set to its checkpoint."
            )
        if rule in ("fixed", "ignored") or (rule == "remembered" and not is_given):
            kept[name] = old
    return replace(now, **kept)


def _as_typed(value: Any) -> Any:
    """A command gives as text what a call gives as a number, and either may resume the other."""
    return {k: str(v) for k, v in value.items()} if isinstance(value, dict) else str(value)


def refuse_changes(stored: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    """Only what was stored is compared, since an older release stored less."""
    for key, value in stored.items():
        if now.get(key) != value:
            raise UserError(f"The run in {folder} cannot resume: its {key} changed.")
