"""Reading and writing pictures. In memory a picture is upright, 8-bit BGR, as OpenCV has it."""

import warnings
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from ppcommon.arrays import Array, Size
from ppcommon.errors import UserError
from ppcommon.files import PathLike, atomic

SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"})
MAX_PIXELS = 170_000_000
MAX_BYTES = 2**30

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_ORIENTATION = 0x0112

# Our own limit applies, and a file that cannot be decoded gets our message, with its name.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Header(NamedTuple):
    size: Size  # once upright
    orientation: int  # EXIF's: 1 is upright as stored
    jpeg: bool
    ends_well: bool  # False if the file may be cut short; only decoding can tell


def read_header(path: PathLike) -> Header:
    try:
        with Path(path).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            # Asking a PNG for EXIF that is not in its header would decode it.
            orientation = image.getexif().get(_ORIENTATION, 1) if "exif" in image.info else 1
            length = file.seek(0, 2)
            file.seek(max(0, length - 8))
            ending = _ENDINGS.get(image.format or "")
            ends_well = ending is not None and file.read().endswith(ending)
    except Image.DecompressionBombError:
        raise UserError(f"{path}: more than {MAX_PIXELS:,} pixels.") from None
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or "not a JPEG, PNG, BMP, WebP or TIFF picture"
        raise UserError(f"{path}: {reason}.") from None
    width, height = image.size
    if width * height > MAX_PIXELS or length > MAX_BYTES:
        raise UserError(f"{path}: more than {MAX_PIXELS:,} pixels or {MAX_BYTES // 2**20} MB.")
    orientation = orientation if orientation in range(1, 9) else 1
    size = (width, height) if orientation > 4 else (height, width)
    return Header(size, orientation, image.format in ("JPEG", "MPO"), ends_well)


def read_picture(path: PathLike, for_size: Size | None = None) -> tuple[Array, Size]:
    """The picture and its full size.

    Given the size it will be shrunk to, a JPEG several times as large is decoded smaller.
    """
    header = read_header(path)
    flags = cv2.IMREAD_COLOR
    if for_size and header.jpeg:
        spare = min(header.size[0] / for_size[0], header.size[1] / for_size[1]) / 2
        flags = next((flag for factor, flag in _REDUCED.items() if factor <= spare), flags)
    picture = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if picture is None:
        raise UserError(f"{path}: the picture is cut short or damaged.")
    return picture, picture.shape[:2] if flags == cv2.IMREAD_COLOR else header.size


def as_picture(source: Array | Image.Image) -> Array:
    """A PIL image, or an OpenCV array (grey, BGR or BGRA; 8 or 16 bits), as 8-bit BGR."""
    if isinstance(source, Image.Image):
        upright = ImageOps.exif_transpose(source) or source
        if not upright.mode.startswith("I;16"):
            return cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)
        source = np.asarray(upright).astype(np.uint16)
    if not isinstance(source, np.ndarray):
        raise UserError(
            f"A picture is a path, a PIL image or an array, not {type(source).__name__}."
        )
    if source.dtype == np.uint16:
        source = (source >> 8).astype(np.uint8)
    channels = {2: 1, 3: source.shape[-1] if source.ndim else 0}.get(source.ndim)
    if source.dtype != np.uint8 or channels not in (1, 3, 4) or not source.size:
        raise UserError(
            "A picture array is uint8 of shape [height, width, 3] in BGR order, "
            f"not {source.dtype} of shape {list(source.shape)}."
        )
    if channels == 3:
        return source
    return cv2.cvtColor(source, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)


def write_picture(path: Path, picture: Array) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, picture)[1])
