"""The programs that counting needs: Debian's, and a Python for aarch64 with the runtimes."""

import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

from ppcommon.errors import UserError, require

from .cache import made_once

HERE = Path(__file__).parent
PYTHON_VERSION = "3.11"
_DEBIAN_PACKAGES = {
    "qemu-aarch64": "qemu-user",
    "cc": "gcc",
    "aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu",
    "llvm-mca-19": "llvm-19",
}


def check_programs() -> None:
    missing = [package for name, package in _DEBIAN_PACKAGES.items() if not shutil.which(name)]
    if missing:
        raise UserError(f"Emulating ARM needs more. On Debian: apt-get install {' '.join(missing)}")


def call(*command: object, text: str = "") -> str:
    """Run a program of this machine on `text`, and give what it prints."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=text, text=True, capture_output=True, check=False)
    if done.returncode:
        raise UserError(f"{words[0]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def plugin() -> Path:
    source = HERE / "blocks.c"

    def build(folder: Path) -> None:
        call("cc", "-O2", "-shared", "-fPIC", source, "-o", folder / "blocks.so")

    return made_once("plugin", [source], build) / "blocks.so"


def guest_python() -> Path:
    """With the versions of ncnn and onnxruntime that are installed here."""
    require("export", "uv")
    runtimes = [f"{name}=={importlib.metadata.version(name)}" for name in ("ncnn", "onnxruntime")]

    def install(folder: Path) -> None:
        if not shutil.which("micromamba"):
            raise UserError("The Python for aarch64 comes from conda-forge. Install micromamba.")
        print(f"Setting up a Python for aarch64 in {folder}, once.", file=sys.stderr)
        call(
            *("micromamba", "create", "--yes", "--quiet", "--prefix", folder / "env"),
            *("--channel", "conda-forge", "--platform", "linux-aarch64"),
            *(f"python={PYTHON_VERSION}", "libstdcxx", "libgomp"),
        )
        packages = folder / f"env/lib/python{PYTHON_VERSION}/site-packages"
        install_wheels(packages, "--no-deps", "numpy", *runtimes)

    folder = made_once("python", [PYTHON_VERSION, runtimes], install)
    return folder / f"env/bin/python{PYTHON_VERSION}"


def install_wheels(folder: Path, *requirements: str) -> None:
    """Install packages for the guest's Python."""
    call(
        *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", folder),
        *("--python-version", PYTHON_VERSION, "--python-platform", "aarch64-manylinux_2_28"),
        *("--reinstall-package", "ppdetectors"),  # or uv may reuse a build of older sources
        *requirements,
    )
