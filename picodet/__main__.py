"""The `picodet` command."""

import sys
from collections.abc import Sequence

from picodet import CALLS
from picodet.nas.arguments import add_commands
from ppcommon.cli.main import run


def main(arguments: Sequence[str] | None = None) -> int:
    return run(CALLS, arguments, add_commands)


if __name__ == "__main__":
    sys.exit(main())
