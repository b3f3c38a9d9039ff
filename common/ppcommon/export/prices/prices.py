"""A target's table, and what graphs and layers cost by it. scripts/bench/prices.py fits the tables."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from ppcommon.arrays import Size
from ppcommon.errors import UserError, suggestion
from ppcommon.export.prices.convolutions import work_of_convolution
from ppcommon.export.prices.graphs import work_of_node, work_of_outputs
from ppcommon.export.prices.kernels import KERNELS, OUTPUTS
from ppcommon.export.prices.work import CALLS, KINDS, OVERHEAD, Work
from ppcommon.export.targets import LITE_VECTOR_BLOCK, TARGETS, Target
from ppcommon.graph.graph import Graph
from ppcommon.graph.passes.padding import is_ragged, padded
from ppcommon.ops.activation import Activation
from ppcommon.versions import Versions, exactly

TARGET_NAMES = tuple(KERNELS)
VERSIONS = Versions("table of prices")


@dataclass(frozen=True)
class Table:
    version: int
    board: str  # the emulated one that it was counted on
    instructions: dict[str, dict[str, float]]  # by kernel, then by unit of its work


def table_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.yml")


@cache
def _table(name: str) -> Table:
    path = table_path(name)
    tree = msgspec.yaml.decode(path.read_bytes())
    return exactly(VERSIONS.upgraded(tree, tree.get("version"), path), Table, path)


@dataclass(frozen=True)
class Prices:
    name: str
    factors: tuple[float, ...] = (1.0,) * len(KINDS)  # one for each kind

    @classmethod
    def shipped(cls, name: str) -> "Prices":
        if name not in TARGET_NAMES:
            raise UserError(f"There is no target '{name}'. {suggestion(name, TARGET_NAMES)}")
        return cls(name)

    @property
    def format(self) -> str:
        return KERNELS[self.name].format

    @property
    def precision(self) -> str:
        return KERNELS[self.name].precision

    @property
    def target(self) -> Target:
        return next(t for t in TARGETS if (t.format, t.precision) == (self.format, self.precision))

    @property
    def block(self) -> int:
        """The step in channels that the kernels pack without waste."""
        return OUTPUTS

    def scaled(self, factors: Mapping[str, float]) -> "Prices":
        """With each of these kinds' prices multiplied, as to fit a board's own times."""
        for kind, factor in factors.items():
            if kind not in KINDS:
                raise UserError(f"There is no kind of work '{kind}'. {suggestion(kind, KINDS)}")
            if not 0 <= factor < math.inf:
                raise UserError(f"The factor of '{kind}' must be 0 or more, not {factor}.")
        pairs = zip(KINDS, self.factors, strict=True)
        return replace(
            self, factors=tuple(old * float(factors.get(kind, 1)) for kind, old in pairs)
        )

    def of_graph(self, traced: Graph) -> float:
        """Of one picture through the export of a graph, which is given as it was traced."""
        return sum(self.by_kind(traced).values())

    def by_kind(self, traced: Graph) -> dict[str, float]:
        on, graph = KERNELS[self.name], self.target.lowered(traced)
        work = [each for node in graph.nodes for each in work_of_node(on, graph, node)]
        return self._by_kind(work + work_of_outputs(on, graph))

    @lru_cache(maxsize=1 << 17)  # noqa: B019  (a value of a few bytes is all that it keeps alive)
    def of_convolution(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int,
        depthwise: bool,
        size: Size,
        activation: Activation,
    ) -> float:
        """Of one layer and its activation, padded as the export would. `size` is the output's."""
        if not inputs or not outputs:
            return 0.0
        on = KERNELS[self.name]
        outputs = padded(outputs, on.padding)
        if kernel == 1:  # a wider dense one reads the picture
            vector = self.name == "lite-fp16" and size == (1, 1)
            inputs = padded(inputs, LITE_VECTOR_BLOCK if vector else on.padding)
        if self.name == "ncnn-fp16" and depthwise and is_ragged(kernel, stride, size[1]):
            kernel = 5
        work = work_of_convolution(on, inputs, outputs, kernel, stride, depthwise, size, activation)
        return sum(self._by_kind(work).values())

    def _by_kind(self, work: Iterable[Work]) -> dict[str, float]:
        table, sums = _table(self.name).instructions, dict.fromkeys(KINDS, 0.0)
        for kind, kernel, units in work:
            prices = table.get(kernel)
            if prices is None or not units.keys() <= prices.keys():
                raise UserError(f"{self.name} has no price for the layer '{kernel}'.")
            for unit, amount in units.items():
                sums[OVERHEAD if unit == CALLS else kind] += amount * prices[unit]
        return {kind: sums[kind] * factor for kind, factor in zip(KINDS, self.factors, strict=True)}
