"""PP-YOLO on PaddlePaddle. See docs/python.md."""

from ppcommon.api.calls import Calls
from ppcommon.errors import UserError
from ppyolo.family import FAMILY

CALLS = Calls(FAMILY)
train, load, check = CALLS.train, CALLS.load, CALLS.check
import_weights, models = CALLS.import_weights, CALLS.models

__all__ = ["UserError", "check", "import_weights", "load", "models", "train"]
