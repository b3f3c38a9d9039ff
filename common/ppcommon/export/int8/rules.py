"""How each runtime computes in int8, and what that costs there."""

from dataclasses import dataclass

from ppcommon.export.int8.choice import Prices


@dataclass(frozen=True)
class Int8Rules:
    symmetric: bool  # otherwise grids have a zero point, and convolutions' outputs have grids too
    prices: Prices
    # The shares of its saving that a bold and a careful graph give up for accuracy. They make a
    # graph about 2% and 7% dearer. ONNX gives up more: its depthwise layers both save and suffer
    # most, and are slower in int8 on x86.
    given_up: tuple[float, float]
    timed_here: bool = True  # False if what runs on a desktop only imitates it


# The layers that stay in float are fp32 in Lite, and fp16 in ncnn.
LITE = Int8Rules(
    symmetric=True,
    prices=Prices(
        dense=0.22, winograd=0.02, depthwise=-0.1, entering=1.7, leaving=2, layer=5e3, chained=0.3
    ),
    given_up=(0.02, 0.1),
    timed_here=False,
)
NCNN = Int8Rules(
    symmetric=True,
    prices=Prices(
        dense=0.076, winograd=-0.02, depthwise=-1.3, entering=1, leaving=2, layer=15e3, chained=0
    ),
    given_up=(0.1, 0.3),
)
ONNX = Int8Rules(
    symmetric=False,
    prices=Prices(
        dense=0.16, winograd=0.16, depthwise=1.7, entering=3, leaving=2, layer=2e4, chained=5
    ),
    given_up=(0.25, 0.4),
)
