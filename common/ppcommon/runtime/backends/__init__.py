"""Runtimes. Each module has `open_session(path, manifest, threads, gpu)`, and loads only if used."""

from collections.abc import Callable

import numpy as np

from ppcommon.arrays import Array

# RGB uint8 [N, H, W, 3] → the graph's outputs
Session = Callable[[Array], list[Array]]


def planar_floats(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)
