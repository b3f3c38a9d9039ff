"""The entry point of both commands."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ppcommon.api.calls import Calls
from ppcommon.cli.arguments import build_parser
from ppcommon.errors import UserError


def run(
    calls: Calls,
    arguments: Sequence[str] | None = None,
    extend: Callable[[Any], None] | None = None,
) -> int:
    """Run one command and give its exit status. `extend` adds the family's own commands."""
    parser, commands = build_parser(calls.family)
    if extend:
        extend(commands)
    options = vars(parser.parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return options.pop("command")(calls, **options) or 0
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted.", file=sys.stderr)
        return 130
