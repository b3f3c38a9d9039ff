"""Reading a stored file as the release that wrote it meant it.

A kind of file has a list of migrations, each from one version's tree to the next's. A migration
spells out the values that it adds, and never takes them from a dataclass, whose defaults may change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

import msgspec

from ppcommon.errors import UserError

T = TypeVar("T")
Tree = dict[str, Any]


@dataclass(frozen=True)
class Versions:
    kind: str  # what messages call the file
    migrations: Sequence[Callable[[Any], Any]] = ()  # from version 1 to 2, from 2 to 3, …

    @property
    def newest(self) -> int:
        return len(self.migrations) + 1

    def check(self, version: object, source: object) -> int:
        """The version as a number, if this release can read it."""
        if not (text := str(version)).isdecimal() or len(text) > 9 or int(text) < 1:
            raise UserError(f"{source}: the {self.kind} is damaged: it states no version.")
        if int(text) > self.newest:
            raise UserError(
                f"{source} is a {self.kind} of version {text}, and this release reads up to "
                f"{self.newest}. Upgrade to open it."
            )
        return int(text)

    def upgraded(self, tree: Any, version: object, source: object) -> Any:
        """The tree of a file of that version, as the newest version would have it."""
        try:
            for migrate in self.migrations[self.check(version, source) - 1 :]:
                tree = migrate(tree)
        except KeyError as error:
            raise UserError(f"{source}: the {self.kind} is damaged: it lacks {error}.") from None
        except (TypeError, AttributeError, ValueError) as error:
            raise UserError(f"{source}: the {self.kind} is damaged: {error}") from None
        return tree


def exactly(tree: Any, kind: type[T], source: object) -> T:
    """An upgraded tree as a `kind`. No key takes a default, and none is passed over."""
    try:
        value = msgspec.convert(tree, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{source} is damaged: {str(error).replace('$.', '')}") from None
    stored, wanted = _keys(tree), _keys(value)
    if missing := wanted - stored:
        raise UserError(f"{source} is damaged: it lacks '{min(missing)}'.")
    if unknown := stored - wanted:
        raise UserError(
            f"{source} states '{min(unknown)}', which this release would not follow. Upgrade to open it."
        )
    return value


def _keys(tree: Any, prefix: str = "") -> set[str]:
    """Dotted. msgspec's own tree of a dataclass would leave out the fields that took defaults."""
    if is_dataclass(tree):
        tree = {each.name: getattr(tree, each.name) for each in fields(tree)}
    elif isinstance(tree, msgspec.Struct):
        tree = msgspec.to_builtins(tree)
    if isinstance(tree, dict):
        own = {f"{prefix}{key}" for key in tree}
        return own.union(*(_keys(value, f"{prefix}{key}.") for key, value in tree.items()))
    if isinstance(tree, list | tuple):
        return set().union(*(_keys(value, f"{prefix}{n}.") for n, value in enumerate(tree)))
    return set()
