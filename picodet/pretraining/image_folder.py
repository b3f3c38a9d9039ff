"""A classification data set: a folder for each class. Each picture is one object that fills it."""

import os
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from ppcommon.data.check import problem_lines
from ppcommon.data.dataset import OBJECT, Dataset, Problem, Sample, Split
from ppcommon.data.hold_out import SHARE
from ppcommon.data.ledger import account
from ppcommon.data.listing import Listing
from ppcommon.data.naming import PICTURE_SUFFIXES, suffix_of
from ppcommon.data.reading import unreadable
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.media.pictures import read_header
from ppcommon.text import printable

_MOST_HELD_OUT = 2000


def read_image_folder(root: Path) -> Dataset:
    """`root` holds the classes' folders, or holds `train` and `val`, which do."""
    if not root.is_dir():
        raise UserError(f"{root}: no such folder.")
    listing = Listing(root)
    folders = {name: root / name for name in ("train", "val") if (root / name).is_dir()}
    files = {
        split: _by_class(folder, listing)
        for split, folder in (folders if "train" in folders else {"train": root}).items()
    }
    classes = tuple(files["train"])
    if len(classes) < 2:
        raise UserError(f"{root} needs a folder of pictures for each of at least two classes.")
    if "val" in files and not (files["val"] and files["val"].keys() <= set(classes)):
        raise UserError(
            f"{root / 'val'} must hold folders of pictures named as those in train are."
        )
    problems: list[Problem] = []
    splits = {
        split: Split(split, classes, _samples(found, classes, problems))
        for split, found in files.items()
    }
    listing.used.update(
        file for found in files.values() for each in found.values() for file in each
    )
    unused, passed_over = account(listing)
    for line in problem_lines(problems + unused, 3):
        log.warning("%s", line)
    return Dataset(
        root, "ImageFolder", classes, splits, problems + unused, [], passed_over, str(root)
    )


def splits_of(data: Dataset, seed: int) -> tuple[Split, Split]:
    """To train on and to score on. With no `val`, a seeded hash of the names sets some aside."""
    whole = data.training()
    if validation := data.validation():
        return whole, validation

    def rank(sample: Sample) -> float:
        name = data.name_of(sample).encode(errors="replace")
        return np.random.default_rng([seed, zlib.crc32(name)]).random()

    count = min(_MOST_HELD_OUT, round(SHARE * len(whole.samples)))
    training, held = whole.cut(sorted(whole.samples, key=rank), count)
    log.info("There is no validation split: %d pictures are set aside.", len(held.samples))
    return training, held


def _by_class(folder: Path, listing: Listing) -> dict[str, list[str]]:
    found, start = defaultdict(list), f"{folder}{os.sep}"
    for file in listing.files:
        if file.startswith(start) and suffix_of(file) in PICTURE_SUFFIXES:
            name, inside, _ = file[len(start) :].partition(os.sep)
            if inside:
                found[printable(name)].append(file)
    return dict(found)


def _samples(
    found: dict[str, list[str]], classes: tuple[str, ...], problems: list[Problem]
) -> list[Sample]:
    samples: list[Sample] = []
    for name, files in found.items():
        class_id = classes.index(name)
        for file in files:
            try:
                height, width = read_header(file).size
            except UserError as error:
                problems.append(unreadable(file, error))
                continue
            whole = np.array([((0, 0, width, height), class_id, width * height, 0, 0)], OBJECT)
            samples.append(Sample(file, (height, width), whole, len(samples)))
    return samples
