"""Any child's latency, from a table of measured ones.

Runtimes fuse layers and reorder memory between them, so single layers' times do not add up.
Whole networks are timed instead, and a price is fitted for each kind of work that they do.
"""

import numpy as np
from scipy.optimize import nnls

from picodet.config import PicoDetConfig
from picodet.model import PicoDet
from picodet.nas.latency.table import LatencyTable
from ppcommon.errors import UserError
from ppcommon.export.prices import KINDS, Prices
from ppcommon.graph.passes.cost import flops
from ppcommon.graph.tracer import trace

# Towards one factor for all kinds. Without it a kind may get 0, and its layers would seem free.
_PULL = 0.003


def fitted_prices(table: LatencyTable, base: PicoDetConfig, classes: int) -> Prices:
    """In milliseconds: the shipped table that is most like the device's runtime, rescaled."""
    shipped, rows = Prices.shipped(f"ncnn-{table.precision}"), []
    for probe in (each for each in table.probes if each.ms):
        model = PicoDet(probe.child.config(base), classes)
        graph = trace(model, probe.child.size, decoded=False)
        if flops(graph) != probe.flops:
            raise UserError(
                "The latency table was measured for another search. Run `picodet probes` with this "
                "search's data, --model, --weights, --classes, --set and --space."
            )
        # Each row is divided by its time, so that the errors that count are relative ones.
        work = shipped.by_kind(graph)
        rows.append([work[kind] / (probe.ms or 0) for kind in KINDS])
    if not rows:
        raise UserError("The latency table has no times. Write one with `picodet latency`.")
    common = 1 / np.sum(rows, axis=1).mean()
    system = np.concatenate([np.array(rows) * common, _PULL * np.eye(len(KINDS))])
    factors = nnls(system, np.array([1.0] * len(rows) + [_PULL] * len(KINDS)))[0] * common
    return shipped.scaled(dict(zip(KINDS, factors.tolist(), strict=True)))
