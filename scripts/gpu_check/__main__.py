"""Compares every op and a training step on a GPU with the CPU's, and prints the speeds."""

import argparse
import sys

from ppcommon.errors import UserError, require


def main() -> int:
    parser = argparse.ArgumentParser("check_gpu.sh", description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="to be tried")
    parser.add_argument("--quick", action="store_true", help="one model, on tiny pictures")
    asked = parser.parse_args()
    try:
        require("gpu", "paddle", "numba")
        from scripts.gpu_check.report import report

        return 0 if report(asked.device, asked.quick) else 1
    except UserError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    sys.exit(main())
