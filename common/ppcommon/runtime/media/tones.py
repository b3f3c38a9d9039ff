"""From pixels of any depth, with or without transparency, to the 8 bits that a person would see."""

import cv2
import numpy as np

from ppcommon.arrays import Array

_DEPTHS = (8, 10, 12, 14, 16)
_FAINT = 1 / 8  # of the range: a picture that spans less is stretched
_LIGHT = 200  # a drawing lighter than this would vanish on white


def eight_bit(pixels: Array) -> Array:
    """Scale by the range that the values come from; if they use little of it, by their own."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.bool_:
        return pixels.astype(np.uint8) * 255
    if pixels.dtype == np.uint16 and not (pixels[::4, ::4] % 257).any():  # perhaps widened bytes
        high = (pixels >> 8).astype(np.uint8)
        if np.array_equal(high, pixels.astype(np.uint8)):
            return high
    values = _finite(pixels)
    # A sensor's dead and hot pixels must not set the range.
    calm = cv2.medianBlur(values, 3)
    calm = calm if calm.min() < calm.max() else values
    low, top = float(calm.min()), float(calm.max())
    full = _full_scale(values, low, top, pixels.dtype.kind == "f")
    if full is not None and (top == low or top - low >= _FAINT * full):
        scaled = values * 255 + 0.5 if full == 1 else values * (256 / full)
    else:
        scaled = (values - low) * (255 / (top - low or 1)) + 0.5
    return scaled.clip(0, 255).astype(np.uint8)


def _finite(pixels: Array) -> Array:
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(pixels, np.float32)
    known = np.isfinite(values)
    if known.all():
        return values
    return np.where(known, values, values[known].min() if known.any() else np.float32(0))


def _full_scale(values: Array, low: float, top: float, floats: bool) -> int | None:
    """1 for fractions, a power of two for counts, and None for measurements such as degrees."""
    if low < 0:
        return None
    if floats and top <= 1:
        return 1
    if floats and (values % 1).any():
        return None
    return next((2**depth for depth in _DEPTHS if top < 2**depth), None)


def flattened(colour: Array, alpha: Array) -> Array:
    """8-bit BGR laid on white; or on black, if what shows is itself nearly white."""
    if alpha.dtype != np.uint8:
        full = 1 if alpha.dtype.kind == "f" and alpha.max() <= 1 else max(255, alpha.max())
        alpha = (np.nan_to_num(alpha) * (255 / full)).round().clip(0, 255).astype(np.uint8)
    # Some programs leave the fourth channel at zero, and mean nothing by it.
    if alpha.min() == 255 or not alpha.any():
        return colour
    cover = alpha.astype(np.float32) / 255
    lightness = (cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY) * cover).sum() / cover.sum()
    ground = np.full_like(colour, 0 if lightness > _LIGHT else 255)
    return cv2.blendLinear(colour, ground, cover, 1 - cover)
