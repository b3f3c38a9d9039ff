"""PP-YOLO on PaddlePaddle. See docs/python.md."""

from functools import partial
from typing import TYPE_CHECKING

from ppcommon.api.calls import Calls
from ppcommon.api.lazy import public_name
from ppcommon.errors import UserError
from ppcommon.training.history import Epoch, Run
from ppyolo.family import FAMILY

if TYPE_CHECKING:
    from ppcommon.api.detector import Detector
    from ppcommon.evaluation.scoring import Evaluation
    from ppcommon.inference.benching import Timing
    from ppcommon.runtime.detections import Detections
    from ppcommon.runtime.prelabels.labelling import PreLabels

    __version__: str
else:
    __getattr__ = partial(public_name, __name__)

CALLS = Calls(FAMILY)
bench = CALLS.bench
check = CALLS.check
import_weights = CALLS.import_weights
load = CALLS.load
models = CALLS.models
train = CALLS.train

__all__ = [
    "Detections",
    "Detector",
    "Epoch",
    "Evaluation",
    "PreLabels",
    "Run",
    "Timing",
    "UserError",
    "__version__",
    "bench",
    "check",
    "import_weights",
    "load",
    "models",
    "train",
]
