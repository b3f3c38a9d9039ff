"""The `picodet` command."""

import sys
from collections.abc import Sequence

from picodet import CALLS
from ppcommon.cli.main import run


def main(arguments: Sequence[str] | None = None) -> int:
    return run(CALLS, arguments)


if __name__ == "__main__":
    sys.exit(main())
