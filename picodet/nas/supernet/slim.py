"""Getting PaddleSlim without its OpenCV.

It pins an OpenCV that would overwrite ours and needs NumPy 1, though its layers use neither.
So it cannot be an ordinary requirement. Unless it is installed, it is fetched alone into the cache.
"""

import importlib.util
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import filelock

from ppcommon.errors import UserError
from ppcommon.files import cache_folder
from ppcommon.progress import log

_VERSION = "2.6.0"
_INSTALL = ["pip", "install", "--no-deps", f"paddleslim=={_VERSION}"]


def elastic_layers() -> Any:
    if importlib.util.find_spec("paddleslim") is None:
        sys.path.append(str(_fetched()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about distutils and pkg_resources
        return importlib.import_module("paddleslim.nas.ofa.layers")


def _fetched() -> Path:
    folder = cache_folder() / f"paddleslim-{_VERSION}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return folder
        log.info("Fetching PaddleSlim %s into %s. This happens once.", _VERSION, folder)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            command = [sys.executable, "-m", *_INSTALL, "--quiet", "--target", f"{scratch}/new"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(
                    f"PaddleSlim could not be fetched:\n{done.stderr.strip()[-500:]}\n"
                    f"To install it yourself: {' '.join(_INSTALL)}"
                )
            Path(scratch, "new").rename(folder)
    return folder
