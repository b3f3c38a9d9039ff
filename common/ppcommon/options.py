"""Checking keyword options against the dataclass that describes them."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import msgspec

from ppcommon.errors import UserError, suggestion

T = TypeVar("T")


def checked(kind: type[T], given: Mapping[str, Any]) -> T:
    """An option that is None takes its default."""
    known = get_type_hints(kind)
    for name in given.keys() - known.keys():
        raise UserError(f"There is no option '{name}'. {suggestion(name, known)}")
    plain = msgspec.to_builtins({k: v for k, v in given.items() if v is not None}, enc_hook=str)
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise UserError(str(error).replace("$.", "")) from None
