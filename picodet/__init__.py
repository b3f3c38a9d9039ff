"""PP-PicoDet on PaddlePaddle. See docs/python.md."""

from picodet.family import FAMILY
from picodet.nas.calls import latency, pretrain, probes, search
from ppcommon.api.calls import Calls
from ppcommon.errors import UserError

CALLS = Calls(FAMILY)
train, load, check = CALLS.train, CALLS.load, CALLS.check
import_weights, models = CALLS.import_weights, CALLS.models

__all__ = [
    "UserError",
    "check",
    "import_weights",
    "latency",
    "load",
    "models",
    "pretrain",
    "probes",
    "search",
    "train",
]
