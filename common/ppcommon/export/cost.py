"""What a model costs, counted as its graph is recorded."""

import math
from typing import Any, NamedTuple

from paddle import Tensor

from ppcommon.arrays import Size
from ppcommon.export.graph import Node
from ppcommon.export.recorder import Recorder
from ppcommon.export.symbol import MapSymbol
from ppcommon.layers.model import Model


class Cost(NamedTuple):
    parameters: int
    flops: int  # twice the convolutions' multiply-adds, before anything that exports pad or save


class _Counter(Recorder):
    multiply_adds = 0

    def conv(self, x: MapSymbol, weight: Tensor, **options: Any) -> MapSymbol:
        return self._counted(super().conv(x, weight, **options), weight)

    def coord_conv(
        self, x: MapSymbol, weight: Tensor, position: Tensor, **options: Any
    ) -> MapSymbol:
        return self._counted(super().coord_conv(x, weight, position, **options), position)

    def squeeze_excite(self, x: MapSymbol, down: Tensor, *rest: Any, **options: Any) -> MapSymbol:
        self.multiply_adds += 2 * math.prod(down.shape)
        return super().squeeze_excite(x, down, *rest, **options)

    def _counted(self, y: MapSymbol, weight: Tensor) -> MapSymbol:
        self.multiply_adds += math.prod(weight.shape) * y.shape[1] * y.shape[2]
        return y


def cost_of(model: Model, size: Size) -> Cost:
    counter = _Counter()
    model.eval()
    model(counter.map(Node("input", [], (3, *size)), range(3)))
    return Cost(
        sum(math.prod(tensor.shape) for tensor in model.parameters()), 2 * counter.multiply_adds
    )
