"""Keeping a model from being scored on pictures that it trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ppcommon.data.dataset import Dataset, Sample, Split
from ppcommon.data.digests import Digests
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.origin import Origin, name_digest, unpacked

HELD_OUT = "held-out"


def unseen_part(data: Dataset, split: Split, card: Card) -> Split:
    """The split without what the model trained on. It is an error if nothing is left to score."""
    origin, digests = card.origin, Digests()
    if origin.record == "names":
        return _unseen_by_name(data, split, card)
    seen = set(trained_on(split.samples, origin, digests))
    if not seen:
        return split
    held = held_out(split.samples, origin, digests)
    if origin.record == "sample" and split.name not in ("val", "test"):
        rest = held  # any of the others may be among the pictures that are not on record
    else:
        rest = [sample for sample in split.samples if sample not in seen]
    part = replace(split, name=HELD_OUT if rest == held else split.name, samples=rest)
    if not rest or (split.boxes() and not part.boxes()):
        raise _refusal(data, split, "trained on")
    _announce(part, split)
    return part


def trained_on(samples: Sequence[Sample], origin: Origin, digests: Digests) -> list[Sample]:
    """Those of the pictures that the model is known to have trained on."""
    return among(samples, unpacked(origin.trained_on), digests)


def held_out(samples: Sequence[Sample], origin: Origin, digests: Digests) -> list[Sample]:
    """Those of the pictures that the model's training set aside."""
    known = unpacked(origin.held_out)
    if origin.record == "names":
        return [sample for sample in samples if name_digest(Path(sample.path).name) in known]
    return among(samples, known, digests)


def among(samples: Sequence[Sample], known: set[str], digests: Digests) -> list[Sample]:
    """The pictures that have one of these digests."""
    if not known:
        return []
    return [s for s, each in zip(samples, digests.of(samples), strict=True) if each in known]


def held_out_by_name(data: Dataset, split: Split, origin: Origin) -> list[Sample]:
    """For an origin that has only names."""
    known = unpacked(origin.held_out)
    if held := [s for s in split.samples if name_digest(f"./{data.name_of(s)}") in known]:
        return held
    # They may have moved to another folder, but a namesake proves nothing.
    namesakes = Counter(Path(sample.path).name for sample in split.samples)
    moved = held_out(split.samples, origin, Digests())
    return [sample for sample in moved if namesakes[Path(sample.path).name] == 1]


def _unseen_by_name(data: Dataset, split: Split, card: Card) -> Split:
    """For a model that knows at most what its held-out pictures were called."""
    if split.name in ("val", "test") and len(data.splits) > 1:
        return split
    if held := held_out_by_name(data, split, card.origin):
        part = replace(split, name=HELD_OUT, samples=held)
        _announce(part, split)
        return part
    if set(split.classes) == set(card.classes) and split.name not in ("val", "test"):
        if split.name == "train":
            raise _refusal(data, split, "may have trained on")
        log.warning("This model has no record of its training pictures. Some of these may be.")
    return split


def _announce(part: Split, whole: Split) -> None:
    log.info(
        "Using the %d of %d pictures that the model did not train on; `eval --split %s` takes all.",
        *(len(part.samples), len(whole.samples), whole.name),
    )


def _refusal(data: Dataset, split: Split, verb: str) -> UserError:
    return UserError(
        f"The model {verb} the labelled pictures of {data.root} ('{split.name}'), so its AP there "
        f"would flatter it. Give pictures that it has not seen, or ask for these: eval --split {split.name}."
    )
