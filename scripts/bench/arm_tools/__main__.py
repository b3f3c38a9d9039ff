"""Any aarch64 program on an emulated board. From the project's folder: python -m scripts.bench.arm_tools"""

import argparse
import os
import sys
from pathlib import Path

from ppcommon.errors import UserError

from . import emulator, tables, toolchain
from .boards import BOARDS


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.bench.arm_tools", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    run = actions.add_parser("run", help="run a program")
    count = actions.add_parser("count", help="count between its markers, lseek(-7, SEGMENT, 0)")
    count.add_argument("--functions", action="store_true", help="each segment by function")
    for action in (run, count):
        action.add_argument("board", choices=BOARDS)
        action.add_argument("program")
        action.add_argument("arguments", nargs=argparse.REMAINDER)
    actions.add_parser("python", help="set up the Python for aarch64, and print its path")
    install = actions.add_parser("install", help="install packages for that Python in a folder")
    install.add_argument("folder", type=Path)
    install.add_argument("requirements", nargs="+")
    options = parser.parse_args()

    if options.action in ("run", "count") and not Path(options.program).is_file():
        raise UserError(f"{options.program}: no such file.")  # qemu would fail without a word
    if options.action == "python":
        print(toolchain.guest_python())
    elif options.action == "install":
        toolchain.install_wheels(options.folder, *options.requirements)
    elif options.action == "run":
        command = [*emulator.qemu(BOARDS[options.board]), options.program, *options.arguments]
        os.execvp(command[0], command)
    else:
        _count(options.board, [options.program, *options.arguments], options.functions)


def _count(board: str, command: list[str], functions: bool) -> None:
    printed, trace = emulator.run(BOARDS[board], command)
    print(printed, end="")
    segments = trace.segments()
    if not segments:
        raise UserError("Nothing was counted. Start a segment with lseek(-7, 1, 0).")
    print(tables.NOTICE, tables.header(), sep="\n")
    for number, work in segments.items():
        print(tables.row(f"Segment {number}", work))
        if functions:
            print(*tables.function_rows(trace.functions([number]), {}), "", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
