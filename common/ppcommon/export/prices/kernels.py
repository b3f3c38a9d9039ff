"""How each runtime's ARM kernels cut up their work."""

from dataclasses import dataclass
from typing import NamedTuple


class Tile(NamedTuple):
    channels: int
    rows: int
    columns: int


@dataclass(frozen=True)
class Kernels:
    format: str
    precision: str
    lanes: int  # numbers in a vector
    padding: int  # the multiple that the export widens maps to
    pixels: tuple[int, ...]  # a 1×1 layer's tiles: it takes the largest that still fits
    depthwise: dict[tuple[int, int], Tile]  # by kernel and stride

    @property
    def name(self) -> str:
        return f"{self.format}-{self.precision}"


def _depthwise(*tiles: tuple[int, int, int]) -> dict[tuple[int, int], Tile]:
    return dict(zip([(3, 1), (3, 2), (5, 1), (5, 2)], map(Tile._make, tiles), strict=True))


OUTPUTS = 8  # in a 1×1 layer's tile, on all four
KERNELS = {
    each.name: each
    for each in (
        Kernels(
            "lite", "fp32", 4, 1, (12, 4, 1), _depthwise((1, 4, 4), (1, 2, 4), (4, 2, 4), (4, 1, 4))
        ),
        Kernels(
            "lite", "fp16", 8, 1, (16, 4, 1), _depthwise((1, 4, 8), (1, 2, 8), (8, 1, 8), (8, 1, 4))
        ),
        Kernels(
            "ncnn",
            "fp32",
            4,
            4,
            (12, 8, 4, 2, 1),
            _depthwise((4, 2, 4), (4, 1, 4), (4, 2, 4), (4, 1, 4)),
        ),
        Kernels(
            "ncnn",
            "fp16",
            8,
            8,
            (12, 8, 4, 2, 1),
            _depthwise((8, 2, 4), (8, 1, 4), (8, 2, 4), (8, 1, 4)),
        ),
    )
}
