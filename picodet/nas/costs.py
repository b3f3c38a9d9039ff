"""What a search's models cost, in the budget's measure and in the others."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from picodet.nas.budget import TIMES, UNITS, Budget, Measure
from picodet.nas.child import Child
from ppcommon.errors import UserError
from ppcommon.export.prices import Prices
from ppcommon.graph.passes.cost import flops
from ppcommon.graph.tracer import trace
from ppcommon.layers.model import Model
from ppcommon.pruning.wiring import Convolution


class Figures(NamedTuple):
    flops: int
    parameters: int
    instructions: float  # on the target
    ms: float | None  # predicted, if there is a latency table


@dataclass(frozen=True)
class Costs:
    budget: Budget
    start: Model
    target: Prices
    board: Prices | None = None  # in milliseconds

    @property
    def measure(self) -> Measure:
        """A table from the user's board takes the place of the target's."""
        return "ms" if self.board and self.budget.unit == TIMES else UNITS[self.budget.unit][0]

    @cached_property
    def of_start(self) -> float:
        return self.of(self.start)

    @property
    def limit(self) -> float:
        return self.budget.limit(self.of_start)

    def of(self, model: Model) -> float:
        return getattr(self.figures(model), self.measure)

    def figures(self, model: Model) -> Figures:
        graph = trace(model, model.config.size, decoded=False)
        return Figures(
            flops(graph),
            sum(math.prod(tensor.shape) for tensor in model.parameters()),
            round(self.target.of_graph(graph)),
            round(self.board.of_graph(graph), 4) if self.board else None,
        )

    def of_layer(self, layer: Convolution, inputs: int, outputs: int) -> float:
        """With so many channels. The sum over a model leaves out what lies between its layers."""
        weights = outputs * (1 if layer.depthwise else inputs) * layer.kernel**2
        if self.measure == "flops":
            return 2 * weights * math.prod(layer.size)
        if self.measure == "parameters":
            return weights + outputs * (2 if layer.normalised else 1)
        prices = self.board if self.board and self.measure == "ms" else self.target
        shape = layer.kernel, layer.stride, layer.depthwise, layer.size
        return prices.of_convolution(inputs, outputs, *shape, layer.activation)

    @property
    def unit(self) -> tuple[str, float]:
        """What to show costs in, and its size."""
        if self.measure == "instructions":
            return f"M instructions, {self.target.name}", 1e6
        return (
            ("ms", 1.0) if self.measure == "ms" else (self.budget.unit, UNITS[self.budget.unit][1])
        )

    def refuse_under(self, least: float, smallest: Child) -> None:
        if least <= self.limit:
            return
        if self.budget.unit == TIMES:
            amount = math.floor(10 * self.of_start / least) / 10
        else:
            amount = math.ceil(1000 * least / self.unit[1]) / 1000
        raise UserError(
            f"No model fits {self.budget}. The smallest costs {replace(self.budget, amount=amount)} "
            f"({smallest}). Raise the budget, or start from a smaller --size or --model."
        )
