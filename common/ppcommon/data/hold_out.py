"""Which pictures are set aside from data that has no split to be scored on.

A picture's fate follows from its own content and the seed, so it stays the same whatever is added,
moved or renamed. Copies share a fate, and so do the frames of one video.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ppcommon.data.dataset import Sample
from ppcommon.data.digests import Digests
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.runtime.media.frame_names import frame_of, video_of

SHARE = 0.15


@dataclass(frozen=True)
class Past:
    """What the model that a run starts from did with pictures, by their digests."""

    trained_on: set[str] = field(default_factory=set)
    held_out: set[str] = field(default_factory=set)


@dataclass
class _Unit:
    """A picture and its copies, or a video's frames."""

    is_video: bool
    rank: float
    digests: set[str] = field(default_factory=set)
    has_objects: bool = False


def hold_out(samples: Sequence[Sample], seed: int, digests: Digests, past: Past) -> set[str]:
    """The digests of the pictures to set aside. One video, or one picture, gives none."""
    units = _units(samples, seed, digests)
    labelled = [unit for unit in units if unit.has_objects]
    # Training keeps the last picture or video, and the last video, which may be most of the set.
    kept = {id(unit) for unit in labelled[-1:] + [u for u in labelled if u.is_video][-1:]}
    fresh = [unit for unit in units if past.trained_on.isdisjoint(unit.digests)]
    free = [unit for unit in fresh if id(unit) not in kept]
    held = [unit for unit in free if unit.rank < SHARE]
    held += [unit for unit in fresh if not past.held_out.isdisjoint(unit.digests)]
    chosen = set().union(*(u.digests for u in held), *(u.digests & past.held_out for u in units))
    if all(chosen.isdisjoint(unit.digests) for unit in labelled):  # the set is tiny
        stand_ins = sorted((u for u in free if u.has_objects), key=lambda unit: unit.is_video)
        chosen |= stand_ins[0].digests if stand_ins else set()
    return chosen


def last_resort(samples: Sequence[Sample], seed: int, digests: Digests, past: Past) -> set[str]:
    """For a run that would have nothing to be scored on: the pictures of all its sets, as one."""
    labelled = [sample for sample in samples if len(sample.objects)]
    with_objects = set(digests.of(labelled))
    for known in (past, Past()):
        if (chosen := hold_out(samples, seed, digests, known)) & with_objects:
            break
    else:
        chosen = _first_frames(labelled, digests)
    unseen = chosen - past.trained_on
    return unseen if unseen & with_objects else chosen


def _first_frames(frames: Sequence[Sample], digests: Digests) -> set[str]:
    """The first, so that they stay held out as the video goes on."""
    in_order = list(dict.fromkeys(digests.of(sorted(frames, key=lambda s: frame_of(s.path) or 0))))
    if len(in_order) < 2:
        raise UserError("The training data has fewer than two pictures with objects.")
    log.warning(
        "There is no second video to score on, so the first frames are set aside. They resemble "
        "the rest, and flatter the model: add other pictures, or give --val."
    )
    return set(in_order[: max(1, round(SHARE * len(in_order)))])


def _units(samples: Sequence[Sample], seed: int, digests: Digests) -> list[_Unit]:
    """By rank."""
    members = defaultdict(list)
    for sample, digest in zip(samples, digests.of(samples), strict=True):
        video = video_of(sample.path)
        members[video is not None, video or digest].append((digest, len(sample.objects)))
    units = [
        _Unit(is_video, _rank(key, seed), {d for d, _ in found}, any(n for _, n in found))
        for (is_video, key), found in members.items()
    ]
    return sorted(units, key=lambda unit: unit.rank)


def _rank(key: str, seed: int) -> float:
    """From 0 to 1. A change here would move every user's held-out pictures into training."""
    hashed = hashlib.sha256(f"{seed} {key}".encode(errors="replace")).digest()
    return int.from_bytes(hashed[:6], "big") / 2**48
