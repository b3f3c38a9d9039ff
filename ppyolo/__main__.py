"""The `ppyolo` command."""

import sys
from collections.abc import Sequence

from ppcommon.cli.main import run
from ppyolo import CALLS


def main(arguments: Sequence[str] | None = None) -> int:
    return run(CALLS, arguments)


if __name__ == "__main__":
    sys.exit(main())
