"""Starting the Paddle Lite worker, in a cached environment that is made on first use."""

import contextlib
import os
import platform
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any

from ppcommon.arrays import Array
from ppcommon.errors import UserError, require
from ppcommon.files import cache_folder, lock_in_cache
from ppcommon.progress import log
from ppcommon.runtime.backends import lite_worker
from ppcommon.systems import DEAD_PIPE, WINDOWS

LITE_VERSION = "2.13rc0"
# Under NumPy 2, Lite gives wrong numbers and no error.
_PACKAGES = (f"paddlelite=={LITE_VERSION}", "numpy==1.26.4")
_PYTHON_VARIABLE = "PPDETECTORS_LITE_PYTHON"


class LiteProcess:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (lives as long as the process)
        self._lock = threading.Lock()
        # -I keeps the user's packages, and the worker's neighbours, off its path.
        command = [str(lite_python()), "-I", lite_worker.__file__]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )
        self.close = weakref.finalize(self, _stop, self.process, self._log, os.getpid())

    def __enter__(self) -> "LiteProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, call: str, *arrays: Array, **arguments: Any) -> list[Array]:
        assert self.process.stdin and self.process.stdout
        try:
            with self._lock:
                lite_worker.send(self.process.stdin, {"call": call, **arguments}, list(arrays))
                return lite_worker.receive(self.process.stdout)[1]
        except (EOFError, DEAD_PIPE):
            status = self.process.wait()
            self._log.seek(0)
            last_words = "\n".join(
                self._log.read().decode(errors="replace").strip().splitlines()[-6:]
            )
            raise UserError(
                f"The Paddle Lite worker died (status {status}) in '{call}':\n{last_words}\n"
                f"If its environment is damaged, delete {_home()} and try again."
            ) from None


def _stop(process: "subprocess.Popen[bytes]", output: Any, owner: int) -> None:
    if os.getpid() != owner:  # a forked child, whose parent still needs the worker
        return
    process.kill()
    with contextlib.suppress(OSError):
        process.communicate()
    output.close()


def _home() -> Path:
    return cache_folder() / f"lite-{LITE_VERSION}"


def lite_python() -> Path:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        raise UserError(
            "Paddle Lite's Python package exists only for x86-64, and so not for Apple silicon or ARM boards. "
            "Export on such a machine and run the .nb from C++ or Java, or use an ONNX or ncnn export."
        )
    home = _home()
    python, ready = (
        home / ("Scripts/python.exe" if WINDOWS else "bin/python"),
        home / "ready",
    )
    if not (os.access(ready, os.F_OK) and python.exists()):
        with lock_in_cache(home, "Paddle Lite cannot be set up in"):
            if not (ready.exists() and python.exists()):
                log.info(
                    "Setting up Paddle Lite in %s, once. Your own environment is not changed.", home
                )
                _uv("venv", "--clear", "--no-project", "--python", _python_310(), str(home))
                _uv("pip", "install", "--python", str(python), *_PACKAGES)
                ready.touch()
    return python


def _python_310() -> str:
    """uv finds or downloads one, but does not see pyenv's inactive versions."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    found = sorted(pyenv.glob("versions/3.10.*/bin/python"))
    return os.environ.get(_PYTHON_VARIABLE) or (str(found[-1]) if found else "3.10")


def _uv(*arguments: str) -> None:
    require("export", "uv")
    from uv import find_uv_bin

    result = subprocess.run(
        [find_uv_bin(), *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode:
        raise UserError(
            f"Paddle Lite's environment could not be made:\n{result.stderr.strip()}\n"
            f"It needs Python 3.10 and a package index. Install that Python and set {_PYTHON_VARIABLE} "
            "to its path, or export with --format onnx or ncnn."
        )
