"""Running any aarch64 program on a board, and counting between its markers."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ppcommon.errors import UserError

from .boards import Board
from .cache import made_once
from .cycles import cycles_of
from .toolchain import check_programs, plugin
from .trace import Trace

_STEADY = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


class Crash(UserError):
    """The program on the board ended badly."""


class Run(NamedTuple):
    printed: str
    trace: Trace


def qemu(board: Board) -> list[str]:
    """What to put before a command to run it on `board`."""
    check_programs()
    files = board.system_files()

    def write(root: Path) -> None:
        (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)

    # qemu looks for every file under -L first.
    root = made_once("boards", [files], write)
    return [
        "qemu-aarch64",
        "-cpu",
        board.qemu_cpu,
        "-L",
        str(root),
        "-E",
        "ORT_DISABLE_TELEMETRY=1",
    ]


def run(board: Board, command: Sequence[object]) -> Run:
    """The program starts segment n with `lseek(-7, n, 0)`, and stops counting with n = 0."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*qemu(board), "-plugin", f"{plugin()},out={folder}", *map(str, command)],
            env=os.environ | _STEADY,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            last_words = (done.stderr or done.stdout).strip()[-1500:]
            raise Crash(f"It ended with status {done.returncode} on {board.name}:\n{last_words}")
        trace = Trace(Path(folder), lambda blocks: cycles_of(blocks, board.cycle_model))
        return Run(done.stdout, trace)
