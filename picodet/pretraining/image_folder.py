"""A classification data set: a folder for each class. Each picture is one object that fills it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ppcommon.data.dataset import OBJECT, Dataset, Sample, Split
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.media.pictures import SUFFIXES, read_header
from ppcommon.runtime.media.walking import walk


def read_image_folder(root: Path) -> Dataset:
    """`root` holds the classes' folders, or holds `train` and `val`, which do."""
    if not root.is_dir():
        raise UserError(f"{root}: no such folder.")
    folders = {name: root / name for name in ("train", "val") if (root / name).is_dir()}
    files = {
        split: _by_class(folder)
        for split, folder in (folders if "train" in folders else {"train": root}).items()
    }
    classes = tuple(files["train"])
    if len(classes) < 2:
        raise UserError(f"{root} needs a folder of pictures for each of at least two classes.")
    if "val" in files and not (files["val"] and files["val"].keys() <= set(classes)):
        raise UserError(
            f"{root / 'val'} must hold folders of pictures named as those in train are."
        )
    empty = Split("", classes, [])
    splits = {
        split: replace(empty, name=split, samples=_samples(found, classes))
        for split, found in files.items()
    }
    return Dataset(root, "ImageFolder", classes, splits, [], [])


def _by_class(folder: Path) -> dict[str, list[str]]:
    found = {
        each.name: [file for file in walk(each) if Path(file).suffix.lower() in SUFFIXES]
        for each in sorted(folder.iterdir())
        if each.is_dir() and not each.name.startswith((".", "__MACOSX"))
    }
    return {name: files for name, files in found.items() if files}


def _samples(found: dict[str, list[str]], classes: tuple[str, ...]) -> list[Sample]:
    samples: list[Sample] = []
    for name, files in found.items():
        class_id = classes.index(name)
        for file in files:
            try:
                height, width = read_header(file).size
            except UserError as error:
                log.warning("Left out: %s", error)
                continue
            whole = np.array([((0, 0, width, height), class_id, width * height, 0, 0)], OBJECT)
            samples.append(Sample(file, (height, width), whole, len(samples)))
    return samples
