"""Which PP-YOLO a set of kernels belongs to. The caller builds it, and so finds out if it is wrong."""

from collections.abc import Sequence
from typing import Any

from ppcommon.weights.kernels import Kernel, beyond, excited_widths, scale_of
from ppyolo.config import Backbone
from ppyolo.model import build_backbone

_NECKS = {6: "full", 2: "short", 5: "depthwise"}  # by the convolutions of each level
_MOBILENETS = {8: ("mobilenet-v3", 960), 9: ("mobilenet-v3-small", 576)}  # by their excited maps
_WIDEST_SCALE = 4


def recognise(kernels: Sequence[Kernel]) -> dict[str, Any] | None:
    backbone = _backbone(kernels)
    if backbone is None or not 0 < backbone.get("scale", 1) <= _WIDEST_SCALE:
        return None
    rest = list(beyond(kernels, build_backbone(Backbone(**backbone))).elements())
    levels = sum(kernel.biased for kernel in rest)
    if levels not in (2, 3):
        return None
    # Besides, there is an output for each level, and a transition between each two.
    each, spp = divmod(len(rest) - levels - (levels - 1), levels)
    if each not in _NECKS:
        return None
    return {
        "backbone.kind": backbone.pop("kind"),
        "neck.kind": _NECKS[each],
        **{f"backbone.{key}": value for key, value in backbone.items()},
        "neck.coord_conv": any(kernel.placed for kernel in rest),
        "neck.spp": bool(spp),
    }


def _backbone(kernels: Sequence[Kernel]) -> dict[str, Any] | None:
    if len(excited := excited_widths(kernels)) in _MOBILENETS:
        kind, widest = _MOBILENETS[len(excited)]
        return {"kind": kind, "scale": scale_of(max(excited), widest)}
    if Kernel(32, 3, 3) not in kernels:
        return None
    if Kernel(32, 32, 3) not in kernels:  # the middle of ResNet-vd's stem
        return {"kind": "darknet53"}
    if Kernel(2048, 512, 1) not in kernels:
        return {"kind": "resnet18-vd"}
    return {"kind": "resnet50-vd", "deformable": Kernel(27, 512, 3, biased=True) in kernels}
