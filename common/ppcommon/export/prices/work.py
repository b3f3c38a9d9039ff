"""What a kernel is asked to do, in the units that have prices."""

from typing import NamedTuple

POINTWISE, DEPTHWISE, STEM = "1x1", "depthwise", "stem and pools"
ELEMENTWISE, MOVING, OVERHEAD = "elementwise and vectors", "moving data", "overhead"
KINDS = (POINTWISE, DEPTHWISE, STEM, ELEMENTWISE, MOVING, OVERHEAD)
CALLS = "calls"  # the unit that is overhead, whatever the kernel


class Work(NamedTuple):
    kind: str
    kernel: str
    units: dict[str, float]
