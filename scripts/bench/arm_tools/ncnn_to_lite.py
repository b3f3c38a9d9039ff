"""The official ncnn graph as a Paddle Lite model, layer for layer. Only its own layers are known."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ppcommon.arrays import Array
from ppcommon.errors import UserError
from ppcommon.runtime.backends.lite_process import LiteProcess

from .ncnn_param import NcnnLayer, output_names, read_layers

if TYPE_CHECKING:
    from ppcommon.export.formats.paddle_program import ProgramWriter

Shape = list[int]


def blobs_of(param: Path, image: Array, names: list[str]) -> dict[str, Array]:
    """As ncnn computes them on this machine in fp32, each with an axis for the batch."""
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads, net.opt.lightmode = 1, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
    if net.load_param(str(param)) or net.load_model(str(param.with_suffix(".bin"))):
        raise UserError(f"{param} cannot be loaded.")
    with net.create_extractor() as extractor, _without_warnings():
        extractor.input(net.input_names()[0], ncnn.Mat(image[0]).clone())
        return {name: np.array(extractor.extract(name)[1])[None] for name in names}


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """ncnn prints two lines about each of this graph's convolutions of a vector."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def write_lite(param: Path, image: Array, precision: str, out: Path) -> None:
    from ppcommon.export.formats.paddle_program import ProgramWriter  # Paddle is slow to import

    layers = read_layers(param)
    blobs = blobs_of(param, image, [blob for layer in layers for blob in layer.outputs])
    weights = io.BytesIO(param.with_suffix(".bin").read_bytes())
    writer, values = ProgramWriter(), dict[str, str]()
    for layer in layers:
        # ncnn drops the axes of a pooled map, and Paddle keeps them.
        shapes = [list(blobs[blob].shape) for blob in layer.outputs]
        shapes = [[*shape, 1, 1] if len(shape) == 2 else shape for shape in shapes]
        inputs = [values[blob] for blob in layer.inputs]
        if layer.type == "Split":
            results = inputs * len(shapes)
        elif layer.type == "Slice":
            results = _split(writer, inputs[0], shapes)
        else:
            results = [_emit(writer, layer, inputs, shapes[0], weights)]
        values.update(zip(layer.outputs, results, strict=True))
    for column, name in enumerate(output_names(layers)):
        writer.fetch(values[name], column)
    program = out.with_suffix(".pdmodel")
    writer.save(program)
    with LiteProcess() as worker:
        worker.ask("convert", program=str(program), target="arm", precision=precision, out=str(out))


def _emit(
    add: "ProgramWriter", layer: NcnnLayer, inputs: list[str], shape: Shape, weights: io.BytesIO
) -> str:
    x, number = {"X": inputs[:1]}, layer.integer
    match layer.type:
        case "Input":
            image = add.variable(shape, "image")
            add.feed(image)
            return image
        case "Convolution" | "ConvolutionDepthWise":
            return _convolve(add, layer, inputs[0], shape, weights)
        case "HardSwish":
            return add("hard_swish", shape, x, threshold=6.0, scale=6.0, offset=3.0)
        case "HardSigmoid":
            return add("hard_sigmoid", shape, x, slope=float(layer.settings[0]), offset=0.5)
        case "ReLU" | "Sigmoid":
            return add(layer.type.lower(), shape, x)
        case "Pooling" if number(4):
            return add("pool2d", shape, x, pooling_type="avg", global_pooling=True, ksize=[1, 1])
        case "Pooling":
            window = {"ksize": [number(1)] * 2, "strides": [number(2)] * 2}
            return add("pool2d", shape, x, pooling_type="max", paddings=[number(3)] * 2, **window)
        case "BinaryOp":
            kind = {0: "elementwise_add", 2: "elementwise_mul"}[number(0)]
            return add(kind, shape, x | {"Y": inputs[1:]}, axis=-1)
        case "Concat":
            return add("concat", shape, {"X": inputs}, axis=1)
        case "ShuffleChannel":
            return add("shuffle_channel", shape, x, group=number(0))
        case "Interp":
            size = {"out_h": shape[2], "out_w": shape[3], "align_corners": False}
            return add("nearest_interp_v2", shape, x, interp_method="nearest", **size)
        case "Reshape":
            return _rearrange(add, "reshape2", inputs[0], shape, shape=shape)
        case "Permute":
            return _rearrange(add, "transpose2", inputs[0], shape, axis=[0, 2, 1])
    raise UserError(f"The official graph has no {layer.type} layer, so this is another graph.")


def _convolve(
    add: "ProgramWriter", layer: NcnnLayer, x: str, shape: Shape, weights: io.BytesIO
) -> str:
    def take(count: int) -> Array:
        return np.frombuffer(weights.read(4 * count), np.float32)

    number = layer.integer
    if any(weights.read(4)):  # the tag of the kernel's number type
        raise UserError("The official graph's weights are float32, so this is another graph.")
    kernel = take(number(6)).reshape(shape[1], -1, number(1), number(1))
    kind = "conv2d" if layer.type == "Convolution" else "depthwise_conv2d"
    window = {"strides": [number(3)] * 2, "paddings": [number(4)] * 2, "dilations": [1, 1]}
    y = add(kind, shape, {"Input": x, "Filter": kernel}, "Output", groups=number(7, 1), **window)
    return add("elementwise_add", shape, {"X": y, "Y": take(shape[1])}, axis=1) if number(5) else y


def _split(add: "ProgramWriter", x: str, shapes: list[Shape]) -> list[str]:
    parts = [add.variable(shape) for shape in shapes]
    add.append("split", {"X": x}, {}, axis=1, sections=[shape[1] for shape in shapes])
    block = add.program.block(0)
    block.op(block.op_size() - 1).set_output("Out", parts)
    return parts


def _rearrange(add: "ProgramWriter", kind: str, x: str, result: Shape, **attributes: Shape) -> str:
    y = add.variable(result)
    add.append(kind, {"X": x}, {"Out": y, "XShape": add.variable([0])}, **attributes)
    return y
