"""From detections to a folder of pictures, their labels, and the order to correct them in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.prelabels import IMAGES, LEAST_SURE
from ppcommon.runtime.prelabels.coco_file import coco_writer
from ppcommon.runtime.prelabels.doubt import Doubt, doubt_of, write_doubts
from ppcommon.runtime.prelabels.label_files import LabelWriter, per_picture_writer, refuse_rivals
from ppcommon.runtime.prelabels.pictures import Pictures
from ppcommon.runtime.prelabels.thinning import Thinning
from ppcommon.runtime.writers import OutputFolder
from ppcommon.text import printable

_NAMED = 3  # pictures, in the log


class PreLabels:
    """A data set of a model's own labels. It can be given as a path."""

    def __init__(self, folder: Path, least_sure: list[Path]) -> None:
        self.folder = folder
        self.least_sure = least_sure  # the pictures that were labelled, in the order to correct

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"PreLabels({printable(str(self.folder))}, {len(self.least_sure)} pictures)"


class Labelling:
    def __init__(self, pictures: Pictures, write: LabelWriter, threshold: float) -> None:
        self._pictures, self._write, self._threshold = pictures, write, threshold
        self._names: set[Path] = set()
        self._doubts: list[Doubt] = []
        self.frames = 0

    def add(self, candidates: Detections) -> None:
        """Those that score under the threshold count only towards the picture's doubt."""
        self.frames += candidates.frame is not None
        name = self._pictures.add(candidates)
        if name in self._names:  # two sources were one picture
            return
        self._names.add(name)
        found = candidates[candidates.scores > self._threshold]
        if self._write(name, found):
            doubt = doubt_of(candidates.scores, self._threshold)
            self._doubts.append(Doubt(IMAGES / name, doubt, len(found)))

    def doubts(self) -> list[Doubt]:
        """The least sure first."""
        return sorted(self._doubts, key=lambda each: (-each.doubt, each.boxes))


@contextmanager
def labelling(
    kind: str,
    folder: OutputFolder,
    card: Card,
    classes: Sequence[str],
    threshold: float,
    thinning: Thinning,
) -> Iterator[Labelling]:
    refuse_rivals(folder.path, kind)
    pictures = Pictures(folder)
    with (
        coco_writer(folder, card, classes)
        if kind == "coco"
        else per_picture_writer(kind, folder, pictures, card, classes)
    ) as write:
        yield (work := Labelling(pictures, write, threshold))
    if work.frames:
        why = (
            "" if thinning.every or work.frames == thinning.seen else " The others are near copies."
        )
        log.info("Saved %d of %d frames.%s", work.frames, thinning.seen, why)
    if doubts := work.doubts():
        write_doubts(path := folder.claim(Path(LEAST_SURE)), doubts)
        first = ", ".join(each.picture.name for each in doubts[:_NAMED])
        log.info("%s", printable(f"Correct {first} first. {path} has the whole order."))
