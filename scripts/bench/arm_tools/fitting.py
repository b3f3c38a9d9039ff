"""Fitting the price of each unit of work to the counts of graphs' layers."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
from scipy.optimize import nnls

from ppcommon.errors import UserError
from ppcommon.export.prices.graphs import work_of_node, work_of_outputs
from ppcommon.export.prices.kernels import Kernels
from ppcommon.export.prices.work import Work
from ppcommon.graph.graph import Graph, rebuilt

from .runtimes import Profile

_ALONE = "counting alone"  # what it adds to an ncnn layer; no part of an inference
# Lite's op for each kernel but the convolutions', and the ops that are counted with another.
_LITE_OPS = {
    **dict.fromkeys(["shift", "gate", "arithmetic"], "elementwise"),
    **dict.fromkeys(["max", "mean"], "pool2d"),
    **dict.fromkeys(["join", "mixed"], "concat"),
    **dict.fromkeys(["transpose", "regroup"], "transpose2"),
    **{"hswish": "hard_swish", "hardsigmoid": "hard_sigmoid", "sigmoid": "sigmoid"},
    **{"split": "split", "cast": "calib", "bilinear": "bilinear_interp_v2", "power": "pow"},
    **{"expectation": "softmax", "depthwise": "depthwise_conv2d"},
    **dict.fromkeys(["relu", "leaky"], "elementwise"),
}
_LITE_ALIASES = {"reshape2": "transpose2", "matmul_v2": "softmax", "leaky_relu": "elementwise"}
_LITE_BY_SHAPE = ("conv2d", "depthwise_conv2d", "elementwise", "pool2d", "hard_swish")


@dataclass
class Sample:
    """Some layers, and what they were counted as."""

    amounts: Counter[tuple[str, str]] = field(default_factory=Counter)
    instructions: float = 0

    def add(self, work: Work) -> None:
        self.amounts.update({(work.kernel, unit): n for unit, n in work.units.items()})


def numbered(graph: Graph) -> Graph:
    """With each node named by its place, which ncnn's layers keep."""
    places = count()
    return rebuilt(graph, lambda _, node: replace(node, layer=f"n{next(places)}").outputs)


def samples_of(on: Kernels, graph: Graph, profile: Profile) -> dict[Hashable, Sample]:
    """`graph` is lowered and numbered."""
    samples = (_lite_samples if on.format == "lite" else _ncnn_samples)(on, graph, profile)
    for layers, sample in samples.items():
        if not sample.instructions or {kernel for kernel, _ in sample.amounts} <= {_ALONE}:
            raise UserError(f"{on.name} did not run the layers that were expected: see {layers}.")
    return samples


def _ncnn_samples(on: Kernels, graph: Graph, profile: Profile) -> dict[Hashable, Sample]:
    samples: dict[Hashable, Sample] = defaultdict(Sample)
    whole = Sample(instructions=profile.total.instructions)
    for node in graph.nodes:
        for work in work_of_node(on, graph, node):
            whole.add(work)
            if any(work.units.values()):
                samples[node.layer, work.kernel == "share"].add(work)
    for work in work_of_outputs(on, graph):
        whole.add(work)
    for place, layer in enumerate(profile.layers):
        kind, name = layer.name.split()
        sample = samples[name.partition("_")[0], kind == "Split"]
        sample.instructions += layer.work.instructions
        sample.amounts.update({(_ALONE, "calls"): 1, (_ALONE, "names passed"): place})
    return {**samples, "whole": whole}


def _lite_samples(on: Kernels, graph: Graph, profile: Profile) -> dict[Hashable, Sample]:
    """Lite keeps neither names nor order, so its ops are matched by type and shape."""
    samples: dict[Hashable, Sample] = defaultdict(Sample)

    def sample_of(op: str, shape: Sequence[int]) -> Sample:
        return samples[op, tuple(shape) if op in _LITE_BY_SHAPE else ()]

    for node in graph.nodes:
        for work in work_of_node(on, graph, node):
            sample_of(_LITE_OPS.get(work.kernel.split()[0], "conv2d"), node.shapes[0]).add(work)
    for work in work_of_outputs(on, graph):
        sample_of("calib", ()).add(work)
    for layer in profile.layers:
        op = (layer.name if layer.kind == "squeeze-excite" else layer.kind).split()[0]
        op = "elementwise" if "elementwise" in op else _LITE_ALIASES.get(op, op)
        shape = layer.name.partition("{1,")[2].rstrip("}").split(",")
        sample_of(op, [*map(int, shape)]).instructions += layer.work.instructions
    return samples


def fit(samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
    """By kernel and unit. Errors are weighed halfway between absolute and relative."""
    keys = sorted({key for sample in samples for key in sample.amounts})
    amounts = np.array([[sample.amounts[key] for key in keys] for sample in samples], float)
    counted = np.array([sample.instructions for sample in samples], float)
    weights = np.maximum(counted, 1000) ** -0.5
    weighed = amounts * weights[:, None]
    scales = np.linalg.norm(weighed, axis=0).clip(1e-9)
    solution, _ = nnls(weighed / scales, counted * weights, maxiter=100 * len(keys))
    prices: dict[str, dict[str, float]] = defaultdict(dict)
    for (kernel, unit), price in zip(keys, solution / scales, strict=True):
        prices[kernel][unit] = float(f"{price:.5g}")
    return {kernel: units for kernel, units in prices.items() if kernel != _ALONE}
