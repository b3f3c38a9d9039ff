"""What travels with a model's weights, in a checkpoint and in an export alike."""

from dataclasses import dataclass

from ppcommon.config import Fraction, Nms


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
    held_out: tuple[str, ...] = ()  # pictures set aside from a data set that had no split
