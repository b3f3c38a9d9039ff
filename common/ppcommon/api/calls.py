"""The public Python calls of one family. Each imports what it needs when it is called."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ppcommon.api.signatures import CheckCall, ImportCall, LoadCall, TrainCall
from ppcommon.errors import require
from ppcommon.family import Family
from ppcommon.inference.options import BenchOptions
from ppcommon.options import Given, takes
from ppcommon.training.history import Run
from ppcommon.training.settings import TrainSettings

if TYPE_CHECKING:
    from ppcommon.api.detector import Detector
    from ppcommon.data.check import Check
    from ppcommon.inference.benching import Timing


@dataclass(frozen=True)
class Calls:
    family: Family

    @takes(TrainCall)
    def train(self, given: Given[TrainCall]) -> Run:
        """Train on a data set's folder or annotation file, or on a list of them.

        Each of `callbacks` is given every finished `Epoch`, and stops the run by returning True.
        """
        require("cpu", "paddle", "numba")
        from ppcommon.training.job import detection_job
        from ppcommon.training.run import train

        job = partial(detection_job, self.family, given.options.data)
        settings = given.named_of(TrainSettings)
        return train(self.family, job, settings, callbacks=given.options.callbacks)

    @takes(LoadCall)
    def load(self, given: Given[LoadCall]) -> "Detector":
        """Open a model's name (its official weights), a run, a checkpoint or an export."""
        from ppcommon.api.detector import Detector
        from ppcommon.inference.loading import load

        return Detector(**vars(load(self.family, given.options.model, given.options)))

    @takes(ImportCall)
    def import_weights(self, given: Given[ImportCall]) -> Path:
        """Make a checkpoint of PaddleDetection's or PaddleX's weights. `classes` may be a list."""
        require("cpu", "paddle", "numba")
        from ppcommon.weights.import_job import import_file

        call = given.options
        return import_file(self.family, Path(call.file), call.model, Path(call.out), call.classes)

    @takes(CheckCall)
    def check(self, given: Given[CheckCall]) -> "Check":
        """Read one data set, or a list of them, as training would, and say what was found."""
        from ppcommon.data.check import check
        from ppcommon.data.sets import read_sets

        call = given.options
        changes = {} if call.size is None else {"size": call.size}
        config = self.family.config(self.family.default_model, changes)
        return check(read_sets(call.data, call.images, call.classes), config.size)

    @takes(BenchOptions)
    def bench(self, given: Given[BenchOptions]) -> "list[Timing]":
        """Time each stage from a picture's file to its boxes, for one model or a list of them."""
        from ppcommon.inference.benching import bench

        return bench(self.family, given.options)

    def models(self) -> list[str]:
        """The names of the shipped models."""
        return self.family.models()
