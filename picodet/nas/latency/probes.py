"""Children exported only to be timed."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from picodet.family import FAMILY
from picodet.nas.latency.table import INDEX, PROBE_INDEX, Probe
from picodet.nas.settings import SearchSettings
from picodet.nas.space import Child, Space
from picodet.nas.supernet.layout import Layout
from ppcommon.data.sets import Paths, read_sets
from ppcommon.export.options import ExportOptions
from ppcommon.export.publishing import fingerprint
from ppcommon.export.staging import staged
from ppcommon.export.targets import target_for
from ppcommon.export.tracing import graph_for
from ppcommon.layers.network import PaddleNetwork
from ppcommon.progress import bar
from ppcommon.runtime.card import Card
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.training.job import config_for

PROBES = 20


def layout_for(data: Paths, settings: SearchSettings) -> Layout:
    config = config_for(FAMILY, settings)[1]
    space = Space.around(config, settings.space)
    return Layout(space, len(read_sets(data, settings.images, settings.classes)[0].classes))


def spread_over(space: Space) -> list[Child]:
    """The two ends of a space, and children that use each option about equally."""
    points = qmc.LatinHypercube(len(space.counts), seed=0).random(PROBES - 2)
    genes = np.floor(points * space.counts).astype(int).tolist()
    return [space.smallest, space.largest, *map(space.child, genes)]


def write_probes(
    layout: Layout,
    children: Sequence[Child],
    folder: Path,
    format_name: str = "onnx",
    precision: str = "fp32",
    predict: Callable[[Child], float] | None = None,
) -> None:
    """Their weights are random: time does not depend on them."""
    probes, options = [], ExportOptions(precision)  # type: ignore[arg-type]
    target = target_for(format_name, options)
    classes = tuple(map(str, range(layout.classes)))
    for number, child in enumerate(bar("exporting", None, iterable=children, unit="model"), 1):
        model = layout.build(child)
        card = Card(FAMILY.name, "probe", classes, child.size, layout.space.base.nms)
        pipeline = Pipeline(card, PaddleNetwork(model, 1))
        graph = graph_for(model, card, target, options)
        with staged(graph, pipeline, target, options, folder / str(number)) as written:
            written.publish(fingerprint(model.arrays(), card))
        probes.append(Probe(str(number), child, layout.flops(child), predict and predict(child)))
    PROBE_INDEX.write(folder / INDEX, probes)
