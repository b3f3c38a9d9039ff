"""Whether mirroring or turning leaves a data set's objects what they are.

Thumbnails of the objects are compared with those of other pictures. A turn must be shown to be
harmless: where thumbnails cannot tell the classes apart, they could not see the harm either.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ppcommon.arrays import Array
from ppcommon.config import Augment
from ppcommon.data.dataset import Sample
from ppcommon.progress import log
from ppcommon.runtime.geometry import UPRIGHT, Turn, cut, moved
from ppcommon.runtime.media.pictures import read_picture

_PICTURES, _PER_PICTURE, _PER_CLASS = 150, 3, 100  # the most that are looked at
_MOST_CLASSES = 30  # with more, each would have too few thumbnails
_FEWEST = 10  # pictures of each class
_SIDE, _CELLS, _DIRECTIONS = 32, 4, 8
_STRANGER = 0.6  # of the turned objects may look less familiar than before; chance gives a half
_TOLD_APART = 0.7  # the least accuracy between any two classes


def with_symmetries(augment: Augment, samples: Sequence[Sample]) -> Augment:
    """With `flip` and `turn` decided, where they were left to the data."""
    turns = {"flip": Turn(mirror=True), "turn": Turn(1)}
    open_ = [key for key in turns if getattr(augment, key) is None]
    if not open_:
        return augment
    thumbnails = _thumbnails(samples)
    harmless = {key: thumbnails is not None and _harmless(turns[key], *thumbnails) for key in open_}
    augment = replace(augment, **harmless)  # type: ignore[arg-type]
    log.info(
        "From how the objects look, pictures are %smirrored and %sturned.",
        *("" if each else "not " for each in (augment.flip, augment.turn)),
    )
    return augment


def _thumbnails(samples: Sequence[Sample]) -> tuple[list[Array], Array, Array] | None:
    """With their classes and pictures. None if some class has too few to judge by."""
    present = {i for sample in samples for i in sample.objects["class_id"].tolist()}
    if len(present) > _MOST_CLASSES:
        return None
    rows, counts, decoded = [], Counter[int](), 0
    for index in np.random.default_rng(0).permutation(len(samples)).tolist():
        sample = samples[index]
        objects = sample.objects[~sample.objects["crowd"]]
        wanted = _PER_CLASS if decoded < _PICTURES else _FEWEST * _PER_PICTURE
        ids = [i for i in np.unique(objects["class_id"]).tolist() if counts[i] < wanted]
        if not ids:
            continue
        picture, decoded = read_picture(sample.path, (256, 256))[0], decoded + 1
        whole, small = (np.array([0, 0, *size[::-1]]) for size in (sample.size, picture.shape[:2]))
        for i in ids:
            for box in moved(objects["box"][objects["class_id"] == i][:_PER_PICTURE], whole, small):
                if (crop := cut(picture, np.rint(box).astype(int))).size:
                    counts[i] += 1
                    rows.append(
                        (cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), i, index)
                    )
    seen = Counter(i for i, _ in {row[1:] for row in rows})
    if not present or min(seen[i] for i in present) < _FEWEST:
        return None
    crops, classes, pictures = zip(*rows, strict=True)
    return list(crops), np.array(classes), np.array(pictures)


def _harmless(turn: Turn, crops: list[Array], classes: Array, pictures: Array) -> bool:
    names, classes = np.unique(classes, return_inverse=True)
    members = classes == np.arange(len(names))[:, None]
    plain, turned = (np.array([_described(t.pixels(c)) for c in crops]) for t in (UPRIGHT, turn))

    def nearest(queries: Array) -> Array:
        """[n, classes]: how far each is from that class's nearest object in another picture."""
        distances = (
            (queries**2).sum(axis=1)[:, None] + (plain**2).sum(axis=1) - 2 * queries @ plain.T
        )
        distances[pictures[:, None] == pictures] = np.inf
        return np.stack([distances[:, each].min(axis=1) for each in members], axis=1)

    before, after = nearest(plain), nearest(turned)
    own = np.arange(len(classes)), classes
    stranger = after[own] > before[own] + 1e-4
    shares = np.array([stranger[each].mean() for each in members])
    doubt = 1 / np.sqrt(members.sum(axis=1))  # two standard errors
    if shares.mean() > _STRANGER or (shares > _STRANGER + doubt).any():
        return False
    right = np.array([(after[own][each, None] <= after[each]).mean(axis=0) for each in members])
    return bool(((right + right.T) / 2 >= _TOLD_APART).all())


def _described(crop: Array) -> Array:
    """The strength of each direction of edge in each cell, and the mean colour."""
    down, across = np.gradient(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32))
    angles = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
    edges = (across[..., None] * np.cos(angles) + down[..., None] * np.sin(angles)).clip(min=0)
    cells = edges.reshape(_CELLS, _SIDE // _CELLS, _CELLS, -1, _DIRECTIONS)
    strengths = np.sqrt((cells**2).mean(axis=(1, 3))).ravel()
    return np.append(strengths / (np.linalg.norm(strengths) + 1e-6), crop.mean(axis=(0, 1)) / 128)
