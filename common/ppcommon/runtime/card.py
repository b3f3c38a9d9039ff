"""What travels with a model's weights, in a checkpoint and in an export alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ppcommon.config import Config, Fit, Fraction, Interpolation, Nms, Tile
from ppcommon.runtime.geometry import Geometry
from ppcommon.runtime.origin import Origin

_DETECTIONS_PER_OBJECT = 1.5  # leaves room for false alarms that outscore a real object
_CANDIDATES_PER_DETECTION = 10


@dataclass(frozen=True)
class Card:
    family: str
    model: str  # the config's name
    classes: tuple[str, ...]
    size: tuple[int, int]  # the input's height and width
    nms: Nms
    category_ids: tuple[int, ...] = ()  # the training data's own, where it had any
    threshold: Fraction = 0.4  # `predict`'s default; after training, the one of best F1
    grow: float = 0.0  # pixels added to each box's right and bottom after NMS
    fit: Fit = "stretch"
    interpolation: Interpolation = "bicubic"
    tile: Tile | None = None  # the windows that it was trained on, and looks in by default
    caps_follow_data: bool = False  # nobody chose the caps in `nms`, so crowds may raise them
    origin: Origin = Origin()  # files store it apart from the rest

    def __repr__(self) -> str:
        height, width = self.size
        return (
            f"Card({self.model}, {len(self.classes)} classes, size={height}x{width}, "
            f"fit={self.fit}, tile={self.tile}, threshold={self.threshold:g}, {self.nms})"
        )

    @classmethod
    def of(cls, family: str, model: str, classes: Sequence[str], config: Config) -> "Card":
        nms, usual = config.nms, Nms()
        return cls(
            *(family, model, tuple(classes), config.size, nms),
            fit=config.fit,
            interpolation=config.interpolation,
            tile=config.tile,
            caps_follow_data=nms.max_detections == usual.max_detections
            and nms.candidates_per_class == usual.candidates_per_class,
        )

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.size, self.fit, self.interpolation)

    def capped_at(self, detections: int) -> "Card":
        """With a cap that holds, whatever the data."""
        candidates = max(Nms().candidates_per_class, _CANDIDATES_PER_DETECTION * detections)
        if not self.caps_follow_data:
            candidates = max(candidates, self.nms.candidates_per_class)
        nms = replace(self.nms, max_detections=detections, candidates_per_class=candidates)
        return replace(self, nms=nms, caps_follow_data=False)

    def with_room_for(self, objects: int) -> "Card":
        """With caps high enough for a picture of so many objects, unless the user chose them."""
        wanted = detections_for(objects)
        if not self.caps_follow_data or wanted <= self.nms.max_detections:
            return self
        return replace(self.capped_at(wanted), caps_follow_data=True)


def detections_for(objects: int) -> int:
    """In whole hundreds, so that data as sparse as COCO's is scored at COCO's 100."""
    return 100 * max(1, math.ceil(_DETECTIONS_PER_OBJECT * objects / 100))
