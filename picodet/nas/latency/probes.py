"""Children exported only to be timed."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from picodet.config import PicoDetConfig
from picodet.family import FAMILY
from picodet.model import PicoDet
from picodet.nas.child import Child, searchable
from picodet.nas.latency.table import INDEX, PROBE_INDEX, LatencyTable, Probe, measure_latency
from picodet.nas.pruned.space import Space
from picodet.nas.settings import SearchSettings
from picodet.nas.supernet import space as papers
from ppcommon.data.sets import Paths, read_sets
from ppcommon.export.options import ExportOptions
from ppcommon.export.publishing import fingerprint
from ppcommon.export.staging import staged
from ppcommon.export.targets import target_for
from ppcommon.export.tracing import graph_for
from ppcommon.graph.passes.cost import cost_of
from ppcommon.layers.network import PaddleNetwork
from ppcommon.progress import bar, log
from ppcommon.pruning.allotting import drawn_widths
from ppcommon.pruning.wiring import wiring_of
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.training.job import config_for

PROBES = 20
_BLOCK = 8


def searched_model(data: Paths, settings: SearchSettings) -> tuple[PicoDetConfig, int]:
    """Its config and its number of classes."""
    classes = read_sets(data, settings.images, settings.classes)[0].classes
    return searchable(config_for(FAMILY, settings)[1]), len(classes)


def spread_over(base: PicoDetConfig, space: str, seed: int = 0) -> list[Child]:
    """The starting model, and children at random."""
    random = np.random.default_rng(seed)
    draw = papers.Space.around(base).draw if space == "paper" else lambda r: _drawn(base, r)
    return [Child.of(base), *(draw(random) for _ in range(PROBES - 1))]


def _drawn(base: PicoDetConfig, random: Generator) -> Child:
    space = Space.around(base)
    child = space.child(space.draw(random))
    wiring = wiring_of(PicoDet(child.config(base), 1), child.size)
    widths = child.cuts.widths | drawn_widths(wiring, _BLOCK, random)
    return replace(child, cuts=replace(child.cuts, widths=widths))


def write_probes(
    base: PicoDetConfig,
    classes: int,
    children: Sequence[Child],
    folder: Path,
    format_name: str = "onnx",
    precision: str = "fp32",
    predicted: Sequence[float | None] = (),
) -> None:
    """Their weights are random: time does not depend on them."""
    probes, options = [], ExportOptions(precision)  # type: ignore[arg-type]
    target, names = target_for(format_name, options), tuple(map(str, range(classes)))
    for index, child in enumerate(bar("exporting", None, iterable=children, unit="model")):
        model = PicoDet(child.config(base), classes)
        card = Card(FAMILY.name, "probe", names, child.size, base.nms)
        pipeline = Pipeline(card, PaddleNetwork(model, 1))
        graph = graph_for(model, card, target, options)
        with staged(graph, pipeline, target, options, folder / str(index + 1)) as written:
            written.publish(fingerprint(model.arrays(), card))
        ms = predicted[index] if predicted else None
        probes.append(Probe(str(index + 1), child, cost_of(model, child.size).flops, ms))
    PROBE_INDEX.write(folder / INDEX, probes)


def measure_here(base: PicoDetConfig, classes: int, space: str) -> LatencyTable:
    log.info(
        "Timing models on this machine, as ONNX on one thread. --latency takes a device's times."
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_probes(base, classes, spread_over(base, space), Path(scratch))
        return measure_latency(Path(scratch))
