"""The two position channels of CoordConv."""

from functools import lru_cache

import numpy as np

from ppcommon.arrays import Array


def coordinates(height: int, width: int, end: float) -> Array:
    """[2, H, W]: x and then y, each from −1 to `end`."""
    sides = (np.linspace(-1, end, side) for side in (width, height))
    return np.stack(np.meshgrid(*sides)).astype(np.float32)


@lru_cache(maxsize=64)
def coordinate_patches(height: int, width: int, kernel: int, end: float) -> Array:
    """[H·W, 2·k²]: what a zero-padded kernel sees of those channels at each pixel."""
    pad = kernel // 2
    padded = np.pad(coordinates(height, width, end), [(0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), axis=(1, 2))
    return np.array(windows.transpose(1, 2, 0, 3, 4).reshape(height * width, -1), order="C")
