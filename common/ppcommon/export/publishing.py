"""Moving a verified export into its folder. A folder holds one model, in any number of formats."""

import hashlib
from pathlib import Path

from filelock import FileLock

from ppcommon.arrays import Weights
from ppcommon.files import (
    check_writable,
    is_ours,
    mark_as_output,
    move_into_place,
    refuse_users_file,
    writing,
)
from ppcommon.ledger import recorded
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.exports import FORMATS, manifest_path

_MODEL = ".ppdetectors-model"  # holds the fingerprint of the folder's exports
_LOCK = ".ppdetectors-lock"
_WEIGHTS_BESIDE = {"ncnn": ".bin", "paddle": ".pdiparams"}


def fingerprint(weights: Weights, card: Card) -> str:
    """The same for every export of one model, whatever its format and options."""
    digest = hashlib.sha256(ascii((card.classes, card.size)).encode())
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()


def check_place(folder: Path, format_name: str, model: str) -> list[Path]:
    """Refuse a folder that the export could not go to. Gives the files that it would displace."""
    check_writable(folder)
    stated = folder / _MODEL
    same_model = stated.is_file() and stated.read_bytes() == model.encode()
    displaced = []
    for name, kind in FORMATS.items():
        main = folder / f"model{kind.suffix}"
        weights = [main.with_suffix(_WEIGHTS_BESIDE[name])] if name in _WEIGHTS_BESIDE else []
        files = [main, *weights, manifest_path(main)]
        if name == format_name or (main.exists() and not same_model):
            displaced += files
        elif main.exists() and recorded(main) is None:  # a stranger, which `load` might choose
            displaced.append(main)
        elif not main.exists():  # what a kill left
            displaced += filter(is_ours, files)
    for file in displaced:
        refuse_users_file(file)
    return [file for file in displaced if file.exists()]


def publish(main: Path, folder: Path, format_name: str, model: str) -> Path:
    """Move `main` and the files beside it into `folder`. `model` is its `fingerprint`.

    A main file is the first to go and the last to come, so an export that can be found is whole.
    """
    files = [file for file in main.parent.iterdir() if not file.name.startswith(".")]
    mark_as_output(folder)
    with writing(folder), FileLock(folder / _LOCK):
        displaced = check_place(folder, format_name, model)
        for file in files:
            refuse_users_file(folder / file.name)
        for file in displaced:
            file.unlink()
        (folder / _MODEL).write_bytes(model.encode())
        for file in sorted(files, key=lambda file: file == main):
            move_into_place(file, folder / file.name)
    if gone := [file.name for file in displaced if not file.exists()]:
        log.warning("Removed another model's export from %s: %s.", folder, ", ".join(gone))
    return folder / main.name
