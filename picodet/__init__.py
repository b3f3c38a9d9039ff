"""PP-PicoDet on PaddlePaddle. See docs/python.md."""

from functools import partial
from typing import TYPE_CHECKING

from picodet.family import FAMILY
from picodet.nas.calls import PicoDetCalls
from ppcommon.api.lazy import public_name
from ppcommon.errors import UserError
from ppcommon.training.history import Epoch, Run

if TYPE_CHECKING:
    from ppcommon.api.detector import Detector
    from ppcommon.evaluation.scoring import Evaluation
    from ppcommon.inference.benching import Timing
    from ppcommon.runtime.detections import Detections
    from ppcommon.runtime.prelabels.labelling import PreLabels

    __version__: str
else:
    __getattr__ = partial(public_name, __name__)

CALLS = PicoDetCalls(FAMILY)
bench = CALLS.bench
check = CALLS.check
import_weights = CALLS.import_weights
latency = CALLS.latency
load = CALLS.load
models = CALLS.models
pretrain = CALLS.pretrain
probes = CALLS.probes
search = CALLS.search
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
    "latency",
    "load",
    "models",
    "pretrain",
    "probes",
    "search",
    "train",
]
