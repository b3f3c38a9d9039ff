"""Which pictures a run trains on, and which it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ppcommon.data.dataset import UNSPLIT, Dataset, Split
from ppcommon.data.digests import Digests
from ppcommon.data.hold_out import Past, hold_out, last_resort
from ppcommon.data.sets import joined, some_of, with_distinct_ids
from ppcommon.data.unseen import HELD_OUT, among, held_out, held_out_by_name, unseen_part
from ppcommon.errors import UserError
from ppcommon.files import PathLike
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.media.video import is_video
from ppcommon.runtime.origin import Origin, unpacked

_INT8_PICTURES = 256


@dataclass(frozen=True)
class Division:
    training: Split
    validation: Split
    set_aside: set[str]  # the digests of the validation pictures that no owner's split named


def refuse_unlabelled(sets: Sequence[Dataset]) -> None:
    for data in sets:
        if not data.boxes_by_class().any():
            hint = " Pictures with nothing to find in them go in --backgrounds." * (len(sets) > 1)
            raise UserError(f"{data.name} has no labelled objects to train on.{hint}")


def training_splits(
    sets: Sequence[Dataset],
    val: Dataset | None,
    seed: int,
    digests: Digests,
    origin: Origin,
    resuming: bool = False,
) -> Division:
    """Each set keeps its own splits, and one with none to score on gets its own hold-out.

    `origin` is that of the model that the run starts from, or of the run itself if it is `resuming`.
    """
    scored_only = _scored_only(sets)
    offering = [data for data in sets if id(data) not in scored_only]
    own = [scored_only.get(id(data)) or data.validation() for data in sets]
    unsplit = [] if val else [data for data, split in zip(sets, own, strict=True) if not split]
    aside = _set_aside(unsplit, seed, digests, origin, resuming, needed=not any(own))
    training = joined([_to_train_on(data, sets, aside, digests) for data in offering])
    if not training.boxes():
        why = " that are not held out. With --val, nothing is set aside" * bool(aside)
        names = " + ".join(data.name for data in offering)
        raise UserError(f"{names} has no labelled objects to train on{why}.")
    training = _with_background(training)
    if val:
        return Division(training, val.split(), aside)
    parts = [split or _held_part(d, aside, digests) for d, split in zip(sets, own, strict=True)]
    return Division(training, joined([part for part in parts if part.samples]), aside)


def _with_background(training: Split) -> Split:
    """A class that had boxes and no background anywhere would be found everywhere."""
    nowhere_whole = frozenset.intersection(*{sample.unlabelled for sample in training.samples})
    counts = training.boxes_by_class()
    ids = {index for index in nowhere_whole if counts[index]}
    if not ids:
        return training
    log.warning(
        "No set that is trained on labels all of %s, so what has no box is background after all.",
        some_of([training.classes[index] for index in sorted(ids)]),
    )
    samples = [replace(each, unlabelled=each.unlabelled - ids) for each in training.samples]
    return replace(training, samples=samples)


def _scored_only(sets: Sequence[Dataset]) -> dict[int, Split]:
    """By `id`: the sets that have only `val` or `test`, beside one that can be trained on."""
    found = [data for data in sets if data.splits.keys().isdisjoint(("train", UNSPLIT))]
    if len(found) == len(sets):
        return {}
    splits = {id(data): data.validation() or data.split() for data in found}
    for data in found:
        log.warning(
            "%s has only '%s' pictures, so it is not trained on.", data.name, splits[id(data)].name
        )
    return splits


def _set_aside(
    sets: Sequence[Dataset],
    seed: int,
    digests: Digests,
    origin: Origin,
    resuming: bool,
    needed: bool,
) -> set[str]:
    past, aside = Past(unpacked(origin.trained_on), unpacked(origin.held_out)), set[str]()
    for data in sets:
        split = data.training()
        if origin.record == "names" and (named := held_out_by_name(data, split, origin)):
            aside.update(digests.of(named))  # it may have trained on any of the others
        elif resuming:
            aside |= past.held_out.intersection(digests.of(split.samples))
        else:
            aside |= hold_out(split.samples, seed, digests, past)
    samples = [sample for data in sets for sample in data.training().samples]
    if needed and sets and aside.isdisjoint(digests.of([s for s in samples if len(s.objects)])):
        aside |= last_resort(samples, seed, digests, past)
    return aside


def _held_part(data: Dataset, aside: set[str], digests: Digests) -> Split:
    whole = data.training()
    held = among(whole.samples, aside, digests)
    log.info(
        "%s has no validation or test split: %d of its %d pictures are set aside.",
        *(data.name, len(held), len(whole.samples)),
    )
    return replace(whole, name=HELD_OUT, samples=held)


def _to_train_on(
    data: Dataset, sets: Sequence[Dataset], aside: set[str], digests: Digests
) -> Split:
    """Without what is set aside, or is a copy of a picture that another set keeps for scoring."""
    whole = data.training()
    theirs = {
        digest
        for other in sets
        for name, split in other.splits.items()
        if other is not data and name in ("val", "test") and split.boxes()
        if len(other.splits) > 1 or whole.name not in ("val", "test")
        for digest in digests.of(split.samples)
    }
    held = set(among(whole.samples, aside | theirs, digests))
    own = set() if data.validation() else set(among(whole.samples, aside, digests))
    if copies := len(held - own):
        log.warning(
            "%d pictures of %s are not trained on, since another set holds them out.",
            *(copies, data.name),
        )
    samples = [sample for sample in whole.samples if sample not in held]
    return replace(whole, name="train", samples=samples)


def evaluation_splits(sets: Sequence[Dataset], name: str | None, card: Card) -> list[Split]:
    """A split of each set. Among several, one with nothing to score is empty, and is named."""
    if len(sets) == 1:
        return [evaluation_split(sets[0], name, card)]
    splits, refusals = [], []
    for number, data in enumerate(sets, 1):
        try:
            splits.append(with_distinct_ids(evaluation_split(data, name, card), number))
        except UserError as error:
            splits.append(Split("", data.classes, []))
            refusals.append(str(error))
    if len(refusals) == len(sets):
        raise UserError("\n".join(refusals))
    for refusal in refusals:
        log.warning("A set is left out. %s", refusal)
    return splits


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
    count = min(len(files), _INT8_PICTURES)
    files = [files[index * len(files) // count] for index in range(count)]
    used = {Path(file).resolve() for file in files}
    rest = [sample for sample in test.samples if Path(sample.path).resolve() not in used]
    if not files or not rest:
        raise UserError(
            "int8 needs pictures to calibrate on, and labelled others to measure AP on."
        )
    return files, replace(test, samples=rest)
