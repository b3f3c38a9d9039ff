"""From the commands' declared options to a parser. Nothing heavy is imported until one runs."""

import pkgutil
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, get_origin

from ppcommon.api.calls import Calls
from ppcommon.api.lazy import version
from ppcommon.options import Declared, Given, declared
from ppcommon.text import parse_yaml
from ppcommon.urls import without_secrets


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    function: str  # module:name. It takes the family's calls, then a `Given` for each of `kinds`.
    kinds: tuple[type, ...] = ()  # the dataclasses that declare its options

    def run(self, calls: Calls, parsed: Namespace) -> int:
        given: list[Given[Any]] = [Given.of(kind, _values(kind, parsed)) for kind in self.kinds]
        return pkgutil.resolve_name(self.function)(calls, *given) or 0


def build_parser(program: str, commands: Sequence[Command]) -> ArgumentParser:
    parser = _Parser(program, description="Train, evaluate, run and export object detectors.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    group = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in commands:
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        inner = group.add_parser(
            command.name, help=command.summary, description=description, allow_abbrev=False
        )
        inner.set_defaults(command=command)
        for kind in command.kinds:
            for name, each in declared(kind).items():
                _add(inner, name, each)
    return parser


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


class _Version(Action):
    """argparse's own wants the number at once, and finding it would slow every command."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        print(parser.prog, version())
        parser.exit()


def _add(parser: ArgumentParser, name: str, each: Declared) -> None:
    """What is not typed stays None, so that a resumed run can tell it from a default."""
    option, default, dashed = each.option, each.parameter.default, name.replace("_", "-")
    if option is None:
        return
    if each.types == [bool]:
        flag, text = (
            (f"--no-{dashed}", f"no {option.help}") if default else (f"--{dashed}", option.help)
        )
        parser.add_argument(flag, dest=name, action="store_const", const=not default, help=text)
        return
    how: dict[str, Any] = {"metavar": option.metavar or "|".join(each.choices), "help": option.help}
    if isinstance(default, str | int | float) and default != "":
        how["help"] += f"; default: {default}"
    if each.types in ([int], [float]):
        how["type"] = each.types[0]
    elif _is_mapping(each):
        how |= {"type": _pair, "action": "append"}
    if option.many:
        how["nargs"] = "+"
    if option.positional:
        parser.add_argument(name, **how)
    else:
        parser.add_argument(f"--{dashed}", required=each.required, **how)


def _is_mapping(each: Declared) -> bool:
    return get_origin(each.types[0]) is dict


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not '{text}'")
    return key.strip(), value


def _values(kind: type, parsed: Namespace) -> dict[str, Any]:
    values = {}
    for name, each in declared(kind).items():
        value = vars(parsed).get(name)
        if value and _is_mapping(each):
            value = {key: parse_yaml(text, f"--{name} {key}") for key, text in value}
        values[name] = value
    return values
