#!/usr/bin/env python3
"""Checks ARM's own kernels, on emulated boards, over maps of every width, and with few channels.

Those kernels treat the last columns of a row apart, and a fault there can be too small for an
export's self-test to see. The status is 1 if any op differs from onnxruntime's result here.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from arm_tools.graphs import centred_image, conv, excited, noise_for, on_board

from ppcommon.arrays import Array
from ppcommon.export.int8.probe import values_of
from ppcommon.export.int8.ranges import calibrate
from ppcommon.export.targets import TARGETS, Target
from ppcommon.graph import nodes
from ppcommon.graph.graph import Graph
from ppcommon.graph.nodes import Conv, Shape, Value
from ppcommon.graph.passes.quantisation import in_floats, quantised
from ppcommon.ops.activation import HSWISH, LEAKY, LINEAR, RELU

# Halved again and again, these give every width up to 20, and every remainder of 8 above it.
WIDTHS = (21, 23, 25, 27, 30, 32, 34, 36, 38, 40)
# As a search leaves them, on maps from 12×12 to 2×2.
NARROW = (4, 8, 12, 16, 20)
_TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "int8": 4e-2}
_BOARDS = {"fp32": ["pi4"], "fp16": ["sd865"], "int8": ["pi4", "sd865"]}
_CHANNELS = 24


def ops_on(x: Value) -> dict[str, Value]:
    return {
        **{
            f"depthwise {kernel}×{kernel}/{stride} {each.kind}": conv(x, None, kernel, stride, each)
            for kernel in (3, 5)
            for stride in (1, 2)
            for each in (LINEAR, HSWISH, LEAKY)
        },
        **{f"dense 3×3/{stride}": conv(x, 16, 3, stride, HSWISH) for stride in (1, 2)},
        "1×1 chain": conv(conv(conv(x, 44, 1, 1, HSWISH), 16, 1, 1, RELU), 35, 1, 1, LINEAR),
        "max 5×5": nodes.MaxPool(5, 1)(x),
        "max 3×3/2": nodes.MaxPool(3, 2)(x),
        "upsample": nodes.Upsample()(x),
        **{f"1×1 to {outputs}": conv(x, outputs, 1, 1, HSWISH) for outputs in (4, 8, 12)},
        **{f"squeeze-excite through {hidden}": excited(x, hidden) for hidden in (1, 4, 6, 8)},
    }


def graph_of(channels: int, height: int, width: int) -> Graph:
    x = conv(centred_image(2 * height, 2 * width), channels, 3, 2, HSWISH)
    outputs: dict[str, Value] = {}
    while x.shape[2] > 1:
        size = "×".join(map(str, x.shape))
        outputs |= {f"{name} on {size}".replace(" ", "_"): y for name, y in ops_on(x).items()}
        x = conv(x, channels, 1, 2, LINEAR)
    return Graph(outputs)


def faults(target: Target, shape: Shape, lite: Path | None) -> Iterator[str]:
    graph = target.lowered(graph_of(*shape))
    pixels = noise_for(graph)
    if target.int8:  # prices keep depthwise and 1×1 maps in float on both runtimes
        dense = {
            node: op
            for node, op in graph.ops(Conv).items()
            if not op.depthwise and node.inputs[0].shape[1:] != (1, 1)
        }
        graph = quantised(graph, calibrate(dense, pixels, symmetric=True))
    expected = next(values_of(in_floats(graph).outputs.values(), pixels))
    for board in _BOARDS[target.precision]:
        _, found = on_board(graph, target, board, lite)
        for name, wanted, [ours] in zip(graph.outputs, expected, found, strict=True):
            error = _worst_line(ours, wanted)
            if not error <= _TOLERANCES[target.precision]:
                yield f"{board}: {name} is off by {error:.2g} of its range"


def _worst_line(found: Array, wanted: Array) -> float:
    """The error of the worst row or column, as a share of the largest value. A fault spoils a line,
    where rounding, even Winograd's in fp16, has only scattered peaks."""
    squares = np.square((found - wanted) / np.abs(wanted).max()).mean(axis=0)
    return float(np.sqrt(np.append(squares.mean(axis=0), squares.mean(axis=1)).max()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lite", type=Path, metavar="DIR", help="a Paddle Lite for aarch64")
    parser.add_argument("--widths", nargs="*", type=int, default=WIDTHS, choices=range(2, 61))
    parser.add_argument("--channels", nargs="*", type=int, default=NARROW, choices=range(1, 65))
    options, failed = parser.parse_args(), False
    shapes = [(_CHANNELS, 61 - width, width) for width in options.widths]
    shapes += [(channels, 12, 12) for channels in options.channels]
    for target in TARGETS:
        if target.format == "ncnn" or (target.format == "lite" and options.lite):
            found = [f for shape in shapes for f in faults(target, shape, options.lite)]
            print(f"{target.format} {target.precision}: {len(found)} faults", *found, sep="\n  ")
            sys.stdout.flush()
            failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
