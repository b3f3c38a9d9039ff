"""The search's Python calls. Each imports what it needs when it is called."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppcommon.errors import UserError, require
from ppcommon.files import PathLike, fresh_folder

if TYPE_CHECKING:
    from picodet.nas.latency.table import LatencyTable
    from picodet.nas.search import Found
    from picodet.pretraining.job import Pretrained


def search(data: PathLike, budget: str | None = None, **options: Any) -> "Found":
    """Find and train the best PicoDet within a budget. The options are `SearchSettings`'s."""
    from picodet.nas.budget import Budget

    if budget is not None or not options.get("resume"):
        Budget.parse(str(budget or ""))
    require("cpu,nas", "paddle")
    require("nas", "pymoo")
    from picodet.nas.search import search

    return search(data, {"budget": budget, **options})


def probes(
    data: PathLike,
    out: PathLike | None = None,
    format: str = "onnx",
    precision: str = "fp32",
    **options: Any,
) -> Path:
    """Export models for `latency` to time on a device. The options are the search's own."""
    if precision not in ("fp32", "fp16"):
        raise UserError(f"Probes come in fp32 or fp16, not {precision}.")
    require("cpu", "paddle", "numba")
    from picodet.nas.latency.probes import layout_for, spread_over, write_probes
    from picodet.nas.settings import SearchSettings
    from ppcommon.options import checked

    layout = layout_for(data, checked(SearchSettings, options))
    folder = fresh_folder(Path("runs/probes")) if out is None else Path(out)
    write_probes(layout, spread_over(layout.space), folder, format, precision)
    return folder


def latency(folder: PathLike, threads: int = 1, runtime: str | None = None) -> "LatencyTable":
    """Time the models that `probes` wrote, or a search's finalists. This needs no Paddle."""
    from picodet.nas.latency.table import measure_latency

    return measure_latency(Path(folder), threads, runtime)


def pretrain(data: PathLike, model: PathLike | None = None, **options: Any) -> "Pretrained":
    """Train a model's backbone as a classifier, on folders named by class. The options are `train`'s."""
    require("cpu", "paddle", "numba")
    from picodet.pretraining.job import pretrain

    return pretrain(Path(data), {"model": model, **options})
