"""Pictures laid out as cameras give them."""

from dataclasses import dataclass

import cv2
import numpy as np

from ppcommon.arrays import Array

LAYOUTS = ("rgb", "rgba", "nv21", "nv12", "planar", "interleaved", "spread")
_CHROMA_STEPS = {"planar": 1, "interleaved": 2, "spread": 3}  # YUV_420_888's pixel strides


@dataclass(frozen=True)
class Frame:
    layout: str
    buffers: tuple[bytes, ...]
    width: int
    height: int
    shows: Array  # the RGB picture that those bytes mean
    row_stride: int = 0
    uv_row_stride: int = 0
    uv_pixel_stride: int = 0
    video_range: bool = False


def frame_of(rgb: Array, layout: str = "rgb", padding: int = 0, video_range: bool = False) -> Frame:
    """`padding` bytes follow each row but the last."""
    height, width = rgb.shape[:2]
    if layout in ("rgb", "rgba"):
        pixels = np.dstack([rgb, ~rgb[..., 0]]) if layout == "rgba" else rgb
        stride = pixels[0].size + padding
        return Frame(layout, (_rows(pixels, stride),), width, height, rgb, stride if padding else 0)

    y, v, u = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    u, v = u[::2, ::2], v[::2, ::2]
    shows = _as_rgb(y, u, v, video_range)
    if layout in _CHROMA_STEPS:
        step = _CHROMA_STEPS[layout]
        stride, uv_stride = width + padding, u.shape[1] * step + padding
        spread = (plane.repeat(step, axis=1)[:, : (u.shape[1] - 1) * step + 1] for plane in (u, v))
        buffers = _rows(y, stride), *(_rows(plane, uv_stride) for plane in spread)
        return Frame(layout, buffers, width, height, shows, stride, uv_stride, step, video_range)
    chroma, stride = np.dstack([v, u] if layout == "nv21" else [u, v]), width + padding
    content = _rows(y, stride) + bytes(padding) + _rows(chroma, max(stride, chroma[0].size))
    return Frame(layout, (content,), width, height, shows, padding and stride, 0, 0, video_range)


def _rows(plane: Array, stride: int) -> bytes:
    return (b"\xa5" * (stride - plane[0].size)).join(row.tobytes() for row in plane)


def _as_rgb(y: Array, u: Array, v: Array, video_range: bool) -> Array:
    """BT.601 by its definition, in floats."""
    black, white, span = (16, 235, 224) if video_range else (0, 255, 255)
    luma = (y.astype(float) - black) / (white - black)
    blue, red = (
        (plane.repeat(2, 0).repeat(2, 1)[: len(y), : y.shape[1]] - 128.0) / span for plane in (u, v)
    )
    red, blue = luma + 2 * (1 - 0.299) * red, luma + 2 * (1 - 0.114) * blue
    green = (luma - 0.299 * red - 0.114 * blue) / 0.587
    return np.rint(255 * np.dstack([red, green, blue]).clip(0, 1)).astype(np.uint8)
