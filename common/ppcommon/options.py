"""Options are fields of dataclasses. A call's signature, its checks and its command come from those."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec

from ppcommon.errors import UserError, suggestion

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
T = TypeVar("T")

# A caller may give any path. Checking turns it into text, so that settings can be stored.
if TYPE_CHECKING:
    from ppcommon.files import PathLike as PathOption
else:
    PathOption = str

__all__ = ["Given", "Option", "PathOption", "checked", "declared", "takes", "with_known_keywords"]


@dataclass(frozen=True)
class Option:
    """Makes a field an option: `name: Annotated[type, Option(...)] = default`.

    A resumed run refuses another value of a "fixed" option, takes a "free" one as given, takes
    a "remembered" one as given or else as it was, and passes over an "ignored" one.
    """

    help: str
    metavar: str | None = None
    on_resume: Literal["fixed", "free", "remembered", "ignored"] = "fixed"
    positional: bool = False  # on the command line
    many: bool = False  # the command takes several words for it


@dataclass(frozen=True)
class Declared:
    """One field, with all that its declaration says."""

    parameter: inspect.Parameter
    hint: Any
    option: Option | None  # None for what only Python can give, such as a function

    @property
    def required(self) -> bool:
        return self.parameter.default is inspect.Parameter.empty

    @property
    def types(self) -> list[Any]:
        """The types that it may have, but for None."""
        hint = self.parameter.annotation
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        return [member for member in members if member is not NoneType]

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.types[0]) if get_origin(self.types[0]) is Literal else ()

    def convert(self, value: Any) -> Any:
        name = self.parameter.name
        if self.option is None:
            return value
        if self.choices and value not in self.choices:
            raise UserError(f"There is no {name} '{value}'. {suggestion(str(value), self.choices)}")
        try:
            return msgspec.convert(
                msgspec.to_builtins(_as_paths(value), enc_hook=_plain), self.hint
            )
        except (msgspec.ValidationError, TypeError) as error:
            raise UserError(f"{name} cannot be {value!r:.80}: {error}.") from None


_DECLARED: dict[type, dict[str, Declared]] = {}  # reading hints takes longer than a prediction


def _as_paths(value: Any) -> Any:
    """A `Run` is a path and a dataclass, and msgspec would take it for the second."""
    if isinstance(value, list | tuple):
        return [_as_paths(each) if isinstance(each, os.PathLike) else each for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _plain(value: Any) -> Any:
    """Paths, subclasses of `str`, and NumPy's scalars and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str):
        return "".join(value)
    if type(value).__module__ == "numpy":  # which `--help` does not import
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not understood")


def declared(kind: type) -> dict[str, Declared]:
    if kind not in _DECLARED:
        _DECLARED[kind] = _read_fields(kind)
    return _DECLARED[kind]


def _read_fields(kind: type) -> dict[str, Declared]:
    bare, hints = get_type_hints(kind), get_type_hints(kind, include_extras=True)
    found = {}
    for name, parameter in inspect.signature(kind).parameters.items():
        extras = get_args(hints[name]) if get_origin(hints[name]) is Annotated else ()
        option = next((extra for extra in extras if isinstance(extra, Option)), None)
        found[name] = Declared(parameter.replace(annotation=bare[name]), hints[name], option)
    return found


def checked(kind: type[T], given: Mapping[str, Any]) -> T:
    """An option that is None takes its default."""
    known = declared(kind)
    _refuse_unknown(given, known)
    for name, each in known.items():
        if each.required and given.get(name) is None:
            raise UserError(f"'{name}' must be given.")
    return kind(**{k: known[k].convert(v) for k, v in given.items() if v is not None})


def _refuse_unknown(given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name in given:
        if name not in known:
            raise UserError(f"There is no option '{name}'. {suggestion(name, known)}")


@dataclass(frozen=True)
class Given(Generic[T]):
    """What a call or a command was given."""

    options: T  # checked, and with the defaults filled in
    named: dict[str, Any]  # only those that the user gave, which a resumed run needs to know

    @classmethod
    def of(cls, kind: type[T], given: Mapping[str, Any]) -> "Given[T]":
        options = checked(kind, given)
        return cls(options, {k: getattr(options, k) for k, v in given.items() if v is not None})

    def named_of(self, kind: type) -> dict[str, Any]:
        return {name: value for name, value in self.named.items() if name in declared(kind)}


def takes(
    kind: Callable[P, T],
) -> Callable[[Callable[[S, Given[T]], R]], Callable[Concatenate[S, P], R]]:
    """Give a method the signature of the dataclass `kind`, for type checkers and at run time."""
    assert isinstance(kind, type)
    known = declared(kind)
    parameters = [each.parameter for each in known.values()]
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)

    def decorate(method: Callable[[S, Given[T]], R]) -> Callable[Concatenate[S, P], R]:
        @wraps(method)
        def call(self: S, /, *values: Any, **keywords: Any) -> R:
            _refuse_unknown(keywords, known)
            given = inspect.Signature(parameters).bind(*values, **keywords).arguments
            return method(self, Given.of(kind, given))

        result = method.__annotations__["return"]
        helps = [f"{name}: {each.option.help}" for name, each in known.items() if each.option]
        vars(call)["__signature__"] = inspect.Signature(
            [own, *parameters], return_annotation=result
        )
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        call.__doc__ = "\n".join([inspect.cleandoc(method.__doc__ or ""), "", *helps])
        return call

    return decorate


def with_known_keywords(method: Callable[P, R]) -> Callable[P, R]:
    """For a signature that is written out: a wrong keyword is a UserError there too."""
    known = {k: v for k, v in inspect.signature(method).parameters.items() if k != "self"}

    @wraps(method)
    def call(*values: P.args, **keywords: P.kwargs) -> R:
        _refuse_unknown(keywords, known)
        return method(*values, **keywords)

    return call
