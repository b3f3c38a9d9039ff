"""The shapes of a network's convolutions, from which a family works out its architecture."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Kernel(NamedTuple):
    outputs: int
    inputs: int  # 1 if it is depthwise
    side: int
    biased: bool = False  # else BatchNorm follows it
    placed: bool = False  # a CoordConv, whose two coordinates `inputs` leaves out

    def __str__(self) -> str:
        return f"{self.outputs}×{self.inputs}×{self.side}×{self.side}"


def kernel_of(weights: Mapping[str, Any], layer: str) -> Kernel:
    outputs, inputs, side, _ = weights[f"{layer}.weight"].shape
    return Kernel(outputs, inputs, side, f"{layer}.bias" in weights, f"{layer}.position" in weights)


def kernels_of(weights: Mapping[str, Any]) -> list[Kernel]:
    """Of arrays or tensors, in the order of their names."""
    names = (name for name in sorted(weights) if len(weights[name].shape) == 4)
    return [kernel_of(weights, n.removesuffix(".weight")) for n in names if n.endswith(".weight")]


def excited_widths(kernels: Sequence[Kernel]) -> list[int]:
    """Of the maps that squeeze-and-excitation scales, in order."""
    biased = {(kernel.outputs, kernel.inputs) for kernel in kernels if kernel.biased}
    ups = (k for k in kernels if k.biased and k.inputs == k.outputs // 4)
    return [up.outputs for up in ups if (up.inputs, up.outputs) in biased]


def scale_of(width: int, at_one: int) -> float:
    """Widths are rounded to eights, and scales are whole twentieths."""
    return round(20 * width / at_one) / 20


def beyond(kernels: Sequence[Kernel], backbone: Any) -> Counter[Kernel]:
    """Those of the neck and the head."""
    return Counter(kernels) - Counter(kernels_of(backbone.state_dict()))
