"""What the two ways of searching both work with."""

import time
from dataclasses import dataclass
from functools import cached_property

from picodet.config import PicoDetConfig
from picodet.nas.candidates import Records
from picodet.nas.child import searchable
from picodet.nas.costs import Costs
from picodet.nas.scoring import Scorer
from picodet.nas.stages import Stages
from ppcommon.training.job import Job
from ppcommon.training.run import threads_for


@dataclass(frozen=True)
class Parts:
    job: Job  # its validation pictures are those set aside for choosing
    costs: Costs
    stages: Stages
    records: Records

    @property
    def base(self) -> PicoDetConfig:
        return searchable(self.job.config)

    @cached_property
    def scorer(self) -> Scorer:
        threads = threads_for(self.stages.settings, self.stages.devices)
        return Scorer(self.job.card, self.job.validation, threads)

    def out_of_time(self) -> bool:
        return any(self.stages.devices.gather(time.monotonic() > self.stages.clock.deadline))
