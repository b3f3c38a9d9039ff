"""Reading and writing pictures. In memory a picture is upright, 8-bit BGR, as OpenCV has it."""

import os
import struct
import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin

from ppcommon.arrays import Array, Size
from ppcommon.errors import UserError
from ppcommon.files import PathLike, atomic
from ppcommon.runtime.media.tones import eight_bit, flattened

SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".avif"})
# Pictures that cannot be read, so that a message can name their format.
UNREAD_FORMATS = {
    ".heic": "HEIC",
    ".heif": "HEIC",
    ".hif": "HEIC",
    ".gif": "GIF",
    ".jxl": "JPEG XL",
    ".jp2": "JPEG 2000",
    ".dcm": "DICOM",
    ".exr": "OpenEXR",
    ".pgm": "Netpbm",
    ".ppm": "Netpbm",
    ".psd": "Photoshop",
    **dict.fromkeys((".dng", ".cr2", ".cr3", ".nef", ".arw"), "camera raw"),
}
MAX_PIXELS = 170_000_000
MAX_BYTES = 2**30

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "AVIF")
_HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_WIDTH, _HEIGHT, _BITS, _ORIENTATION = 0x0100, 0x0101, 0x0102, 0x0112  # TIFF's and EXIF's tags
_DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    RuntimeError,
    EOFError,
    struct.error,
)  # Pillow's ways to fail

# Our own limit applies, and a file that cannot be decoded gets our message, with its name.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class NoPicture(UserError):
    """A file of no known kind of picture."""


class Header(NamedTuple):
    size: Size  # once upright
    orientation: int  # EXIF's: 1 is upright as stored
    jpeg: bool
    ends_well: bool  # False if the file may be cut short; only decoding can tell
    deep: bool = False  # more than 8 bits a channel
    transparent: bool = False
    avif: bool = False


def read_header(path: PathLike) -> Header:
    try:
        with open(path, "rb") as file:  # noqa: PTH123  (a Path costs a tenth of the time here)
            header = _header_of(file, path)
            length = file.seek(0, 2)
    except Image.DecompressionBombError:
        raise UserError(f"{path}: more than {MAX_PIXELS:,} pixels.") from None
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or "the picture is cut short or damaged"
        raise UserError(f"{path}: {reason}.") from None
    if header.size[0] * header.size[1] > MAX_PIXELS or length > MAX_BYTES:
        raise UserError(f"{path}: more than {MAX_PIXELS:,} pixels or {MAX_BYTES // 2**20} MB.")
    return header


def _header_of(file: BinaryIO, path: PathLike) -> Header:
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        return _header_unknown_to_pillow(file, path)
    # Asking a PNG for EXIF that is not in its header would decode it.
    orientation = image.getexif().get(_ORIENTATION, 1) if "exif" in image.info else 1
    orientation = orientation if orientation in range(1, 9) else 1
    file.seek(max(0, file.seek(0, 2) - 8))
    ending = _ENDINGS.get(image.format or "")
    return Header(
        size=image.size if orientation > 4 else image.size[::-1],
        orientation=orientation,
        jpeg=image.format in ("JPEG", "MPO"),
        ends_well=ending is not None and file.read().endswith(ending),
        deep=_is_deep(image),
        transparent=image.has_transparency_data,
        avif=image.format == "AVIF",
    )


def _header_unknown_to_pillow(file: BinaryIO, path: PathLike) -> Header:
    """OpenCV decodes TIFFs that Pillow has no mode for, such as colour in floats."""
    file.seek(0)
    start = file.read(16)
    if start.startswith((b"II*\0", b"MM\0*")):
        tags = TiffImagePlugin.ImageFileDirectory_v2(start[:8])
        file.seek(tags.next)
        tags.load(file)
        if isinstance(tags.get(_HEIGHT), int) and isinstance(tags.get(_WIDTH), int):
            return Header((tags[_HEIGHT], tags[_WIDTH]), 1, False, False, deep=True)
    name = UNREAD_FORMATS.get(Path(path).suffix.lower())
    if name := "HEIC" if start[4:].startswith(_HEIC_BRANDS) else name:
        raise UserError(f"{path}: {name} pictures are not read. Convert it to JPEG or PNG.")
    raise NoPicture(f"{path}: not a JPEG, PNG, BMP, WebP, TIFF or AVIF picture.")


def _is_deep(image: ImageFile.ImageFile) -> bool:
    """Of a file that is not yet decoded. Its mode does not tell: Pillow calls 48-bit colour RGB."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return max(image.tag_v2.get(_BITS, (1,))) > 8
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def read_picture(path: PathLike, for_size: Size | None = None) -> tuple[Array, Size]:
    """The picture and its full size.

    Given the size it will be shrunk to, a JPEG several times as large is decoded smaller.
    """
    header = read_header(path)
    flags = cv2.IMREAD_COLOR
    if for_size and header.jpeg:
        spare = min(header.size[0] / for_size[0], header.size[1] / for_size[1]) / 2
        flags = next((flag for factor, flag in _REDUCED.items() if factor <= spare), flags)
    try:
        picture = _decode(path, header, flags)
    except (*_DAMAGE, cv2.error):
        raise UserError(f"{path}: the picture is cut short or damaged.") from None
    return picture, picture.shape[:2] if flags == cv2.IMREAD_COLOR else header.size


def _decode(path: PathLike, header: Header, flags: int) -> Array:
    if header.avif or (header.transparent and not header.deep):
        with Image.open(path, formats=_FORMATS) as image:
            return _from_array(_pixels_of(image))
    if header.deep:
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        # Only this flag keeps the fourth channel, but it ignores EXIF.
        flags = cv2.IMREAD_UNCHANGED if header.orientation == 1 else flags
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    return _from_array(pixels)


def as_picture(source: Array | Image.Image) -> Array:
    """A PIL image, or an OpenCV array (grey, BGR or BGRA, of any depth), as 8-bit BGR."""
    if isinstance(source, ImageFile.ImageFile) and source.tile and source.filename:
        # Pillow would drop the low byte of deep colour, which is most of a 12-bit picture.
        deep_colour = source.mode in ("RGB", "RGBA") and _is_deep(source)
        if deep_colour and not source.tell():
            return read_picture(os.fsdecode(source.filename))[0]
    if isinstance(source, Image.Image):
        source = _pixels_of(source)
    if not isinstance(source, np.ndarray):
        raise UserError(
            f"A picture is a path, a PIL image or an array, not {type(source).__name__}."
        )
    return _from_array(source)


def _pixels_of(image: Image.Image) -> Array:
    upright = ImageOps.exif_transpose(image) or image
    if upright.mode.startswith(("I", "F")):
        pixels = np.asarray(upright)
        return pixels.astype(pixels.dtype.newbyteorder("="))
    if upright.has_transparency_data:
        return cv2.cvtColor(np.asarray(upright.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    return cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)


def _from_array(pixels: Array) -> Array:
    channels = {2: 1, 3: pixels.shape[-1] if pixels.ndim else 0}.get(pixels.ndim)
    if pixels.dtype.kind not in "buif" or channels not in (1, 3, 4) or not pixels.size:
        raise UserError(
            "A picture array is numbers of shape [height, width, 3] in BGR order, "
            f"not {pixels.dtype} of shape {list(pixels.shape)}."
        )
    if channels == 1:
        return cv2.cvtColor(eight_bit(pixels), cv2.COLOR_GRAY2BGR)
    if channels == 3:
        return eight_bit(pixels)
    return flattened(np.ascontiguousarray(eight_bit(pixels[:, :, :3])), pixels[:, :, 3])


def write_picture(path: Path, picture: Array) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, picture)[1])
