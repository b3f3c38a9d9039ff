"""The `picodet` command."""

import sys
from collections.abc import Sequence

from picodet import CALLS
from picodet.nas.arguments import SEARCH_COMMANDS
from ppcommon.cli.commands import COMMANDS
from ppcommon.cli.main import run


def main(arguments: Sequence[str] | None = None) -> int:
    return run(CALLS, COMMANDS + SEARCH_COMMANDS, arguments)


if __name__ == "__main__":
    sys.exit(main())
