"""Fetching official weights into the user's cache."""

import hashlib
import http.client
import os
import shutil
import urllib.request
from pathlib import Path

import safetensors.numpy
from tqdm.utils import CallbackIOWrapper

from ppcommon.arrays import Weights
from ppcommon.errors import UserError
from ppcommon.files import atomic_in_cache, cache_folder, lock_in_cache
from ppcommon.progress import bar, log
from ppcommon.weights.pdparams import MAX_BYTES, read_arrays

_TIMEOUT = 30


def download_weights(url: str) -> Path:
    """The cached copy of `url`. It appears only once it is whole and holds weights."""
    if not url.startswith(("https://", "http://")):
        raise UserError(f"'{url}' is not a web address. Give a local file with --weights.")
    digest = hashlib.sha256(url.encode()).hexdigest()[:8]
    path = cache_folder() / "weights" / f"{Path(url).stem[:80]}-{digest}.pdparams"
    if os.access(path, os.R_OK):
        return path
    with lock_in_cache(path, "Weights cannot be downloaded to"):
        if not path.is_file():
            log.info("Downloading %s", url)
            try:
                with atomic_in_cache(path) as scratch:
                    _fetch(url, scratch)
                    read_arrays(scratch, shown_as="what arrived")
            except (OSError, http.client.HTTPException, UserError) as error:
                raise UserError(
                    f"Could not download {url}: {error}\n"
                    "Fetch that file another way and give it with --weights FILE.pdparams (or make "
                    "a checkpoint of it with `import`), or train from scratch with --weights none."
                ) from None
    return path


def download_from_hub(repository: str) -> Weights:
    """A Hugging Face model's safetensors, through the Hub's own cache."""
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return safetensors.numpy.load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # its errors depend on the HTTP client it uses
        raise UserError(
            f"Could not download https://huggingface.co/{repository}: {error}"
        ) from None


def _fetch(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, path.open("wb") as file:
        if (response.length or 0) > MAX_BYTES:
            raise UserError("the file is too large to be weights")
        with bar("downloading", response.length, unit="B", unit_scale=True) as progress:
            shutil.copyfileobj(CallbackIOWrapper(progress.update, response, "read"), file)
        if response.length:
            raise UserError(f"the connection closed {response.length:,} bytes early")
