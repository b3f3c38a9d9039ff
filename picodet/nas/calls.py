"""The Python calls that only PicoDet has. Each imports what it needs when it is called."""

from pathlib import Path
from typing import TYPE_CHECKING

from picodet.nas.settings import SearchSettings
from picodet.nas.signatures import LatencyCall, PretrainCall, ProbesCall, SearchCall
from ppcommon.api.calls import Calls
from ppcommon.errors import require
from ppcommon.files import check_outputs, output_folder
from ppcommon.options import Given, checked, takes
from ppcommon.slim import require_slim
from ppcommon.training.settings import TrainSettings

if TYPE_CHECKING:
    from picodet.nas.latency.table import LatencyTable
    from picodet.nas.search import Found
    from picodet.pretraining.job import Pretrained


class PicoDetCalls(Calls):
    @takes(SearchCall)
    def search(self, given: Given[SearchCall]) -> "Found":
        """Find and train the best PicoDet within a budget."""
        require("cpu", "paddle", "numba")
        if given.options.has_supernet:
            require("nas", "pymoo")
            require_slim()
        from picodet.nas.search import search

        return search(given.options.data, given.named_of(SearchSettings))

    @takes(ProbesCall)
    def probes(self, given: Given[ProbesCall]) -> Path:
        """Export models for `latency` to time on a device. Give it the search's model and space."""
        require("cpu", "paddle", "numba")
        from picodet.nas.latency.probes import searched_model, spread_over, write_probes
        from picodet.nas.latency.table import INDEX

        call = given.options
        settings = checked(SearchSettings, given.named_of(SearchSettings))
        base, classes = searched_model(call.data, settings)
        with output_folder(call.out, "probes") as folder:
            check_outputs([folder / INDEX])
            children = spread_over(base, settings.space)
            write_probes(base, classes, children, folder, call.format, call.precision)
        return folder

    @takes(LatencyCall)
    def latency(self, given: Given[LatencyCall]) -> "LatencyTable":
        """Time the models that `probes` wrote, or a search's finalists. This needs no Paddle."""
        from picodet.nas.latency.table import measure_latency

        call = given.options
        return measure_latency(Path(call.folder), call.threads, call.runtime)

    @takes(PretrainCall)
    def pretrain(self, given: Given[PretrainCall]) -> "Pretrained":
        """Train a model's backbone as a classifier, on folders named by class."""
        require("cpu", "paddle", "numba")
        from picodet.pretraining.job import pretrain

        call = given.options
        return pretrain(Path(call.data), given.named_of(TrainSettings), call.callbacks)
