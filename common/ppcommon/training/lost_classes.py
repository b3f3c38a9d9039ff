"""Says which classes a run will not find, though its user may expect it to."""

from collections.abc import Sequence

from ppcommon.data.dataset import Split
from ppcommon.data.sets import some_of
from ppcommon.progress import log


def announce_lost_classes(training: Split, known: Sequence[str], kept: Sequence[str]) -> None:
    """`known` are the starting model's."""
    counts = zip(training.classes, training.boxes_by_class(), strict=True)
    if empty := [name for name, count in counts if not count and name not in kept]:
        log.warning(
            "These classes have no boxes to train on and are not kept, so will not be found: %s.%s",
            some_of(empty),
            " `train --keep NAME` keeps one that the starting model knows."
            * any(name in known for name in empty),
        )
    if dropped := [name for name in known if name not in training.classes and name not in kept]:
        log.info(
            "The starting model's other classes are dropped: %s. `train --keep NAME` keeps one.",
            some_of(dropped),
        )
