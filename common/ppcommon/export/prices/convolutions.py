"""The work of a convolution, from its sizes alone."""

from ppcommon.arrays import Size
from ppcommon.export.prices.kernels import OUTPUTS, Kernels
from ppcommon.export.prices.work import CALLS, DEPTHWISE, ELEMENTWISE, POINTWISE, STEM, Work
from ppcommon.graph.passes.padding import padded
from ppcommon.ops.activation import Activation


def work_of_convolution(
    on: Kernels,
    inputs: int,
    outputs: int,
    kernel: int,
    stride: int,
    depthwise: bool,
    size: Size,
    activation: Activation,
) -> list[Work]:
    """As it is written, after any padding. `size` is the output's."""
    pixels, kind = size[0] * size[1], activation.kind
    if depthwise:
        work = _depthwise(on, outputs, kernel, stride, size)
    elif kernel > 1 or stride > 1:
        work = _stem(on, inputs, outputs, kernel, stride, size)
    elif pixels == 1:
        return [_vector(inputs, outputs)]
    elif on.format == "lite" and outputs <= (4 if on.precision == "fp32" else 1):
        work = _thin(inputs, outputs, pixels)
    else:
        work = _pointwise(on, inputs, outputs, pixels)
    values = outputs * pixels
    if on.format == "lite" and not (depthwise and kind == "hswish"):  # inside the kernel
        work.units.update(hswish=values * (kind == "hswish"), leaky=values * (kind == "leaky"))
    elif kind != "linear":
        name = kind if on.format == "lite" else f"{kind} after"
        return [work, Work(ELEMENTWISE, name, {"values": values, "channels": outputs, CALLS: 1})]
    return [work]


def _pointwise(on: Kernels, inputs: int, outputs: int, pixels: int) -> Work:
    """The input is packed once. Then each tile, a band of outputs by some pixels, steps through it."""
    bands, rest = divmod(outputs, OUTPUTS)
    if on.format == "lite":  # it fills the last band, where ncnn ends with bands of 4, 2 and 1
        bands, rest = bands + (rest > 0), 0
    units: dict[str, float] = {
        CALLS: 1,
        "bands": bands,
        "steps of half bands": rest // 4 * inputs * pixels,
        "steps of odd bands": (rest % 4).bit_count() * inputs * pixels,
        "unpacked values": (outputs % on.padding > 0) * outputs * pixels,
    }
    for width in on.pixels:
        tiles, pixels = divmod(pixels, width)
        units[f"steps of {width}"] = bands * tiles * inputs
        units[f"tiles of {width}"] = (bands + rest.bit_count()) * tiles
        units[f"packings of {width}"] = tiles * inputs
    return Work(POINTWISE, "1x1", units)


def _thin(inputs: int, outputs: int, pixels: int) -> Work:
    name = "1x1 to one" if outputs == 1 else "1x1 to four"
    return Work(POINTWISE, name, {"values read": inputs * pixels, "pixels": pixels, CALLS: 1})


def _vector(inputs: int, outputs: int) -> Work:
    ragged = inputs % 8 * outputs
    units = {"products": inputs * outputs, "ragged products": ragged, "outputs": outputs, CALLS: 1}
    return Work(ELEMENTWISE, "vector", {**units})


def _depthwise(on: Kernels, channels: int, kernel: int, stride: int, size: Size) -> Work:
    height, width = size
    name = f"depthwise {kernel}x{kernel}/{stride}"
    tile = on.depthwise.get((kernel, stride))
    if tile is None:
        return Work(DEPTHWISE, name, {})
    channels = padded(channels, tile.channels)
    bands, across = -(-height // tile.rows), -(-width // tile.columns)
    units = {
        "values": height * width,
        "tiles": bands * across,
        "ragged values": height * (width % tile.columns),
        "bands": bands,
        "rows": height,
        "columns": width,
        "channels": 1,
    }
    return Work(DEPTHWISE, name, {unit: n * channels for unit, n in units.items()} | {CALLS: 1})


def _stem(on: Kernels, inputs: int, outputs: int, kernel: int, stride: int, size: Size) -> Work:
    height, width = size
    outputs = padded(outputs, on.lanes)
    units = {"values": outputs * height * width, "rows": outputs * height, "pixels": height * width}
    return Work(STEM, f"{kernel}x{kernel}/{stride} of {inputs}", {**units})
