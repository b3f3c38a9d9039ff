"""What a model costs, counted as its graph is recorded."""

import math
from typing import Any, NamedTuple

from ppcommon.arrays import Array, Size
from ppcommon.export.graph import Node
from ppcommon.export.recorder import Recorder
from ppcommon.export.symbol import MapSymbol
from ppcommon.layers.model import Model


class Cost(NamedTuple):
    parameters: int
    flops: int  # twice the convolutions' multiply-adds, without the padding that exports add


class _Counter(Recorder):
    multiply_adds = 0

    def _conv(self, x: MapSymbol, kernel: Array, *rest: Any, **options: Any) -> MapSymbol:
        y = super()._conv(x, kernel, *rest, **options)
        self.multiply_adds += kernel.size * y.shape[1] * y.shape[2]
        return y


def cost_of(model: Model, size: Size) -> Cost:
    counter = _Counter()
    model.eval()
    model(counter.map(Node("input", [], (3, *size)), range(3)))
    return Cost(
        sum(math.prod(tensor.shape) for tensor in model.parameters()), 2 * counter.multiply_adds
    )
