"""Any child's latency, from a table of measured ones.

Runtimes fuse layers and reorder memory between them, so single layers' times do not add up.
Whole networks are timed instead, and a price is fitted for each kind of work that they do.
"""

import numpy as np
from scipy.optimize import nnls

from picodet.nas.latency.table import LatencyTable
from picodet.nas.space import Child
from picodet.nas.supernet.layout import Layout
from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.graph.passes.padding import padded

_BLOCK = 8  # channels that the runtimes' kernels take at a time


class LatencyPredictor:
    def __init__(self, layout: Layout, table: LatencyTable) -> None:
        self.layout = layout
        timed = [probe for probe in table.probes if probe.ms]
        ends = {layout.space.smallest, layout.space.largest}
        if not ends <= {probe.child for probe in timed} or any(
            probe.flops != layout.flops(probe.child) for probe in timed
        ):
            raise UserError(
                "The latency table was measured for another search. Run `picodet probes` with this "
                "search's data, --model, --size, --set and --space."
            )
        # Each row is divided by its time, so that the errors that count are relative ones.
        rows = np.array([self._work(probe.child) / probe.ms for probe in timed])
        scale = rows.max(axis=0)
        self.prices = nnls(rows / scale, np.ones(len(rows)), maxiter=1000)[0] / scale

    def __call__(self, child: Child) -> float:
        """In milliseconds."""
        return round(float(self._work(child) @ self.prices), 3)

    def _work(self, child: Child) -> Array:
        """Layers; then dense and depthwise multiply-adds and outputs, in the backbone and after it."""
        work, layers = np.zeros((2, 3)), 0
        for name, (outputs, inputs, kernel, _), pixels in self.layout.convolutions(child):
            part, values = work[int(name.startswith("backbone."))], padded(outputs, _BLOCK) * pixels
            part[int(inputs == 1)] += values * inputs * kernel**2
            part[2] += values
            layers += 1
        return np.array([layers, *work.flat])
