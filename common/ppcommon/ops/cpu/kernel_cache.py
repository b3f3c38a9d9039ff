"""Where compiled kernels are kept.

Numba watches only a kernel's own file, though it compiles helpers and constants of other files
into it. So the folder is named for all of those sources.
"""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from ppcommon.files import cache_folder
from ppcommon.progress import log

_CONSTANTS = ("activation.py", "limits.py", "losses.py", "norm.py")  # in `ops`; kernels use them


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    folder, before = _folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)  # read once, as the function is wrapped
    try:
        return numba.njit(function, cache=folder is not None, **options)
    finally:
        numba.config.CACHE_DIR = before


@cache
def _folder() -> Path | None:
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), *(here.parent / name for name in _CONSTANTS)]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    for home in filter(None, (numba.config.CACHE_DIR, here / "__pycache__", cache_folder())):
        folder = Path(home, f"kernels-{digest}")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    log.warning(
        "%s is read-only, so kernels are compiled on every run, which takes up to a minute. "
        "Set PPDETECTORS_CACHE to a folder that can be written.",
        cache_folder(),
    )
    return None
