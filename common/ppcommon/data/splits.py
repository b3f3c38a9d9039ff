"""Which pictures a run trains on, and which it is scored on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ppcommon.data.dataset import Dataset, Split
from ppcommon.data.digests import Digests
from ppcommon.data.unseen import held_out, unseen_part
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.media.video import is_video

_INT8_PICTURES = 256


def training_splits(data: Dataset, val: Dataset | None, seed: int) -> tuple[Split, Split, bool]:
    """The two splits, and whether the second had to be set aside from the first."""
    training = data.training()
    if not training.boxes():
        raise UserError(f"{data.root} has no labelled objects to train on.")
    if val is not None:
        return training, _in_classes(val.split(), data), False
    if validation := data.validation():
        return training, validation, False
    training, validation = data.hold_out(seed)
    log.info(
        "There is no validation or test split: %d pictures are set aside.", len(validation.samples)
    )
    return training, validation, True


def evaluation_split(data: Dataset, name: str | None, card: Card) -> Split:
    """The named split. By default, only pictures that this model did not train on."""
    if name is not None:
        return data.split(name)
    split = data.validation() or data.split()
    if card.origin.held_out and not split.boxes() and "train" in data.splits:
        # Beside an unlabelled test split, training set some of its own pictures aside.
        own = data.splits["train"]
        split = own if held_out(own.samples, card.origin, Digests()) else split
    return unseen_part(data, split, card)


def calibration_and_test(
    data: Dataset, folder: PathLike | None, card: Card
) -> tuple[list[str], Split]:
    """Pictures to calibrate on, and a split without them. They come from `folder`, else the
    training split, else a third of the only split there is."""
    test = evaluation_split(data, None, card)
    tested = [sample.path for sample in test.samples]
    if folder is not None:
        files = [file for file in expand([folder]) if not is_video(file)]
    else:
        spare = {sample.path for sample in data.splits.get("train", data.split()).samples} - set(
            tested
        )
        files = sorted(spare) or tested[1::3]
    files = files[:: max(1, len(files) // _INT8_PICTURES)][:_INT8_PICTURES]
    used = {Path(file).resolve() for file in files}
    rest = [sample for sample in test.samples if Path(sample.path).resolve() not in used]
    if not files or not rest:
        raise UserError(
            "int8 needs pictures to calibrate on, and labelled others to measure AP on."
        )
    return files, replace(test, samples=rest)


def _in_classes(split: Split, data: Dataset) -> Split:
    """A split of another data set, with its classes numbered as in `data`."""
    numbers = {name: index for index, name in enumerate(data.classes)}
    table = np.array([numbers.get(name, -1) for name in split.classes])
    samples = []
    for sample in split.samples:
        objects = sample.objects.copy()
        objects["class_id"] = table[objects["class_id"]]
        if (objects["class_id"] < 0).any():
            name = split.classes[sample.objects["class_id"][objects["class_id"].argmin()]]
            raise UserError(f"{sample.path} has a '{name}', a class that the training data lacks.")
        samples.append(replace(sample, objects=objects))
    if not split.boxes():
        raise UserError("The validation data has no labelled objects.")
    return replace(split, classes=data.classes, samples=samples)
