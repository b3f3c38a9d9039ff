"""The entry point of both commands."""

import io
import os
import sys
from collections.abc import Sequence

from ppcommon.api.calls import Calls
from ppcommon.cli.parser import Command, build_parser
from ppcommon.errors import UserError
from ppcommon.text import printable
from ppcommon.urls import without_secrets


def run(calls: Calls, commands: Sequence[Command], arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    parser = build_parser(calls.family.name, commands)
    parsed = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return parsed.command.run(calls, parsed)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"{parser.prog}: error: {printable(without_secrets(str(error)))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted.", file=sys.stderr)
        return 130
