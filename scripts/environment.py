"""Installs the project into .venv, unless that is up to date.

    python scripts/environment.py [EXTRAS]      default: all

It needs only the standard library, and an older Python may start it.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
COMMANDS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHONS = ("3.13", "3.12", "3.11", "3.10")  # that Paddle has wheels for


def command(name: str) -> str:
    return str(COMMANDS / (f"{name}.exe" if os.name == "nt" else name))


def call(name: str, *words: object) -> int:
    """Run one of the environment's commands as if it were active, and give its status."""
    path = os.pathsep.join([str(COMMANDS), os.environ.get("PATH", "")])
    try:
        return subprocess.call([command(name), *map(str, words)], env={**os.environ, "PATH": path})
    except KeyboardInterrupt:
        sys.exit(130)


def run(name: str, *words: object) -> None:
    """The same, but a failure ends this program too."""
    if status := call(name, *words):
        sys.exit(status)


def output_of(*words: str) -> str | None:
    """None if the command fails, or is not there."""
    if not shutil.which(words[0]):
        return None
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    return None if done.returncode else done.stdout.strip()


def set_up(extras: str) -> None:
    sources = (ROOT / "pyproject.toml", ROOT / "setup.py", Path(__file__))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    stamp = VENV / f".installed-{digest}-{extras}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}", file=sys.stderr)
    if not Path(command("pip")).exists() and subprocess.call([*_python(), "-m", "venv", str(VENV)]):
        sys.exit(2)
    _install(extras)
    openmp = "import ctypes; ctypes.CDLL('libgomp.so.1')"
    if sys.platform == "linux" and output_of(command("python"), "-c", openmp) is None:
        _stop(
            "Paddle needs the system's OpenMP library. Install it (on Debian: apt-get install libgomp1)."
        )
    stamp.touch()


def _python() -> list[str]:
    """The one that PYTHON names, or else this one, or else the newest that will do."""
    others = [["py", f"-{each}"] if os.name == "nt" else [f"python{each}"] for each in PYTHONS]
    named = os.environ.get("PYTHON")
    for words in [[named]] if named else [[sys.executable], *others]:
        if output_of(*words, "-c", "import sys; print('%d.%d' % sys.version_info[:2])") in PYTHONS:
            return words
    _stop(f"Python {PYTHONS[-1]} to {PYTHONS[0]} is needed. Install one, or name it in PYTHON.")


def index_options(*pip: str) -> list[str]:
    """For uv, which does not read pip's settings."""
    index = os.environ.get("PIP_INDEX_URL") or output_of(*pip, "config", "get", "global.index-url")
    return ["--default-index", index] if index else []


def _install(extras: str) -> None:
    """uv installs in seconds what takes pip minutes."""
    run("pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", command("python")]
    install += index_options(command("pip"))
    run("uv", *install, "--editable", f"{ROOT}[{extras}]")
    # PaddleSlim's requirements would overwrite our OpenCV, so no extra can list it.
    if {"all", "nas"} & set(extras.split(",")):
        run("uv", *install, "--no-deps", "paddleslim==2.6.0")


def _stop(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    set_up(sys.argv[1] if len(sys.argv) > 1 else "all")
