"""PaddleSlim, which is installed without its requirements.

It pins an OpenCV that would overwrite ours and needs NumPy 1, though the parts used here need
neither. So no extra can list it.
"""

import importlib
import importlib.util
import warnings
from typing import Any

from ppcommon.errors import UserError, require

INSTALL = "pip install --no-deps paddleslim==2.6.0"


def require_slim() -> None:
    if importlib.util.find_spec("paddleslim") is None:
        raise UserError(f"This needs PaddleSlim, which is not installed. Run: {INSTALL}")
    require("nas", "decorator", "pkg_resources", "six", "sklearn", "zmq")  # it imports these


def slim_module(name: str) -> Any:
    """`paddleslim.<name>`."""
    require_slim()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about distutils and pkg_resources
        return importlib.import_module(f"paddleslim.{name}")
