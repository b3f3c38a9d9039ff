"""The `ppyolo` command."""

import sys
from collections.abc import Sequence

from ppcommon.cli.commands import COMMANDS
from ppcommon.cli.main import run
from ppyolo import CALLS


def main(arguments: Sequence[str] | None = None) -> int:
    return run(CALLS, COMMANDS, arguments)


if __name__ == "__main__":
    sys.exit(main())
