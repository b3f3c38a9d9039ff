"""Which PicoDet a set of kernels belongs to. The caller builds it, and so finds out if it is wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from picodet.backbones.esnet import STAGE_DEPTHS
from picodet.config import Backbone
from picodet.model import build_backbone
from ppcommon.layers.widths import divisible
from ppcommon.weights.kernels import Kernel, beyond, excited_widths, scale_of

_WIDEST_SCALE = 4


def recognise(kernels: Sequence[Kernel]) -> dict[str, Any] | None:
    backbone = _backbone(kernels)
    if backbone is None or not 0 < backbone["scale"] <= _WIDEST_SCALE:
        return None
    rest = beyond(kernels, build_backbone(Backbone(**backbone)))
    reading = Counter(kernel.inputs for kernel in rest.elements() if kernel.biased)
    if not reading:
        return None
    [(width, levels)] = reading.most_common(1)
    if aligned := Kernel(1, width, 5) in rest:
        levels = rest[Kernel(1, width, 5)]
    # The merges have depthwise layers of twice or half the width. Those of the width itself are
    # in the towers, but for the two or four that shrink a map.
    if Kernel(2 * width, 1, 5) in rest or Kernel(width // 2, 1, 5) in rest:
        neck, in_neck = "lc-pan" if Kernel(2 * width, 1, 5) in rest else "csp-pan", 2 * (levels - 2)
    else:
        neck, in_neck, levels = "plain", 0, 3
    return {
        "backbone.kind": backbone.pop("kind"),
        "neck.kind": neck,
        "head.aligned": aligned,
        "neck.levels": levels,
        **{f"backbone.{key}": value for key, value in backbone.items()},
        "neck.width": width,
        "head.depth": (rest[Kernel(width, 1, 5)] - in_neck) // levels,
    }


def _backbone(kernels: Sequence[Kernel]) -> dict[str, Any] | None:
    """Each kind has its own number of excited maps."""
    excited = excited_widths(kernels)
    match len(excited):
        case 0 if Kernel(232, 1, 3) in kernels:
            return {"kind": "shufflenet-v2", "scale": 1.0}
        case 2:
            return {"kind": "lcnet", "scale": scale_of(excited[-1], 512)}
        case 8:
            return {"kind": "mobilenet-v3", "scale": scale_of(max(excited), 960)}
        case 13:
            depthwise = [k.outputs for k in kernels if (k.inputs, k.side) == (1, 3)]
            scale = scale_of(max(depthwise, default=0), 512)
            return {"kind": "esnet", "scale": scale, "ratios": _ratios(excited, scale)}
    return None


def _ratios(excited: list[int], scale: float) -> list[float]:
    ratios, widths = [], iter(excited)
    for stage, depth in enumerate(STAGE_DEPTHS):
        width = divisible((128 << stage) * scale, 16)
        for block in range(depth):
            inner = next(widths) * (1 if block else 2)
            # Several ratios round to one width. The published ones are eighths.
            eighths = (n / 8 for n in range(1, 9) if divisible(width * n // 8, 8) == inner)
            ratios.append(next(eighths, min(inner / width, _WIDEST_SCALE)))
    return ratios
