"""The input that suits a data set: its shape, how pictures fit it, and whether it is large enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppcommon.arrays import Array, Size
from ppcommon.config import LEAST_TILE, MAX_SIDE, Fit
from ppcommon.data.dataset import Sample, resized_objects
from ppcommon.runtime.geometry import Geometry
from ppcommon.runtime.tiling import tiles

SMALL_OBJECT = 8  # pixels after resizing: the finest stride
_SMALL_SHARE = 0.25  # of the objects; with more small ones than this, the input is too small
_STEP = 32
_LEAST_PIXELS = 0.88  # of the model's: no shape gives up more than this for a better match
_BENT, _BENT_SHARE = 1.5, 0.25  # shapes vary if stretching bends this many pictures this much
_MOST_GROWTH = 6.0  # in pixels; past this a batch needs too much memory, and tiles are advised
_WORTHWHILE = 1.1  # the least enlargement that is advised


@dataclass(frozen=True)
class Enlargement:
    """What would make the objects large enough. Costs are multiples of the present one."""

    small_share: float
    size: Size
    size_cost: float
    tile: int
    tile_cost: float

    @property
    def by_tiles(self) -> bool:
        return self.size_cost > _MOST_GROWTH

    def advice(self, size: Size) -> str:
        return (
            f"{self.small_share:.0%} of the objects are under {SMALL_OBJECT} pixels at {shown(size)}. "
            f"Try --size {shown(self.size)}, at {self.size_cost:.1f} times the cost, or --size "
            f"{shown(size)} --tile {self.tile}, at {self.tile_cost:.0f} times. "
            f"--size auto takes the {'second' if self.by_tiles else 'first'}."
        )


def shown(size: Size) -> str:
    """As --size takes it."""
    return f"{size[0]}" if size[0] == size[1] else f"{size[0]}x{size[1]}"


def typical_size(samples: Sequence[Sample]) -> Size:
    """Of the picture whose shape is the median."""
    return samples[np.argsort(_shapes(samples), kind="stable")[len(samples) // 2]].size


def shaped(samples: Sequence[Sample], size: Size) -> Size:
    """The input of at most `size`'s pixels whose shape is nearest to the typical picture's."""
    cells, longest = size[0] * size[1] // _STEP**2, MAX_SIDE // _STEP
    shorts = range(2, math.isqrt(cells) + 1)  # one row would leave BatchNorm too little
    wide = [(_STEP * short, _STEP * min(cells // short, longest)) for short in shorts]
    options = [size, *wide, *(each[::-1] for each in wide)]
    options = [(h, w) for h, w in options if h * w >= _LEAST_PIXELS * size[0] * size[1]]
    height, width = typical_size(samples)
    return min(options, key=lambda each: abs(math.log(each[1] / each[0] * height / width)))


def bent_share(samples: Sequence[Sample], size: Size) -> float:
    """The share of the pictures that stretching to `size` would plainly distort."""
    return float((np.abs(_shapes(samples) - math.log(size[1] / size[0])) > math.log(_BENT)).mean())


def fit_for(samples: list[Sample], size: Size) -> Fit:
    """A letterbox where shapes vary, unless the objects need the pixels that it leaves grey."""
    varied = bent_share(samples, size) > _BENT_SHARE
    spare = _small_share(resized_objects(samples, size, "letterbox")) <= _SMALL_SHARE
    return "letterbox" if varied and spare else "stretch"


def enlargement(samples: list[Sample], size: Size, fit: Fit) -> Enlargement | None:
    """None if the objects are large enough, or the pictures have no more detail to give."""
    objects = resized_objects(samples, size, fit)
    if (share := _small_share(objects)) <= _SMALL_SHARE:
        return None
    pixels = float(np.median([math.prod(sample.size) for sample in samples]))
    needed = SMALL_OBJECT / max(np.quantile(objects.min(axis=1), _SMALL_SHARE), 1e-3)
    factor = min(needed, math.sqrt(pixels / math.prod(size)))
    if factor < _WORTHWHILE:
        return None
    height, width = (min(MAX_SIDE, _STEP * math.ceil(side * factor / _STEP)) for side in size)
    side = max(size) * math.sqrt(pixels / math.prod(size)) / factor
    tile = max(LEAST_TILE, _STEP * round(side / _STEP))
    window = Geometry(size).tile(tile)
    looks = 1 + np.median([len(tiles(sample.size, window)) for sample in samples[:1000]])
    cost = height * width / math.prod(size)
    return Enlargement(share, (height, width), cost, tile, float(looks))


def _shapes(samples: Sequence[Sample]) -> Array:
    return np.log([sample.size[1] / sample.size[0] for sample in samples])


def _small_share(objects: Array) -> float:
    return float((objects.min(axis=1) < SMALL_OBJECT).mean()) if len(objects) else 0.0
